// Forwards by the last byte of the destination MAC. The EtherType asks for each thing that linking rewrites.

#include <core.p4>
#include <v1model.p4>

header ethernet_t { bit<40> vendor; bit<8> dst; bit<48> src; bit<16> ether_type; }
struct headers_t { ethernet_t ethernet; }
struct metadata_t { }

parser P(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start { packet.extract(hdr.ethernet); transition accept; }
}

control I(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    action forward(bit<9> port) { std.egress_spec = port; }
    action drop() { mark_to_drop(std); }
    table routes {
        key = { hdr.ethernet.dst: exact; }
        actions = { forward; drop; }
        default_action = drop();
    }
    register<bit<32>>(1) arriving_length;
    apply {
        arriving_length.write(0, std.packet_length);
        routes.apply();
    }
}

control E(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    register<bit<32>>(1) last_length;
    apply {
        if (hdr.ethernet.ether_type == 0x9000) exit;
        if (std.instance_type == 0) {
            last_length.write(0, std.packet_length);
            if (hdr.ethernet.ether_type == 0x9001) clone(CloneType.E2E, 5);
        }
    }
}

control C(inout headers_t hdr, inout metadata_t meta) { apply { } }
control D(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr.ethernet); } }

V1Switch(P(), C(), I(), E(), C(), D()) main;
