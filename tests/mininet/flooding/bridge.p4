// Forwards by destination address, and floods the rest.
#include <core.p4>
#include <v1model.p4>

header ethernet_t { bit<48> destination; bit<48> source; bit<16> type; }
struct headers_t { ethernet_t ethernet; }
struct metadata_t { }

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start { packet.extract(hdr.ethernet); transition accept; }
}
control Bridge(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    action forward(bit<9> port) { std.egress_spec = port; }
    action flood() { std.mcast_grp = 1; }
    table addresses {
        key = { hdr.ethernet.destination: exact; }
        actions = { forward; flood; }
        default_action = flood;
    }
    apply { addresses.apply(); }
}
control Prune(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply { if (std.egress_port == std.ingress_port) { mark_to_drop(std); } }
}
control Nothing(inout headers_t hdr, inout metadata_t meta) { apply { } }
control Deparse(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr.ethernet); } }

V1Switch(Parse(), Nothing(), Bridge(), Prune(), Nothing(), Deparse()) main;
