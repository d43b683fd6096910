// Takes the packet paths that the bits of the destination address ask for, and writes what it sees
// of the packet into the source address.

#include <core.p4>
#include <v1model.p4>

header ethernet_t {
    bit<41> dst;
    bit<1> resubmit;
    bit<1> recirculate;
    bit<1> ingress_clone;
    bit<1> egress_clone;
    bit<1> multicast;
    bit<1> truncate;
    bit<1> leave;
    bit<8> ingress_port;
    bit<8> ingress_instance;
    bit<8> ingress_length;
    bit<8> egress_instance;
    bit<8> egress_length;
    bit<8> kept;
    bit<16> ether_type;
}
struct headers_t { ethernet_t ethernet; }
struct metadata_t { @field_list(1) bit<8> kept; }

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start { packet.extract(hdr.ethernet); transition accept; }
}
control Arrive(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        meta.kept = meta.kept + 1;
        hdr.ethernet.ingress_port = (bit<8>)std.ingress_port;
        hdr.ethernet.ingress_instance = (bit<8>)std.instance_type;
        hdr.ethernet.ingress_length = (bit<8>)std.packet_length;
        std.egress_spec = 2;
        if (std.instance_type == 0 && hdr.ethernet.resubmit == 1) {
            resubmit_preserving_field_list(1);
            exit;
        }
        if (std.instance_type != 4 && hdr.ethernet.ingress_clone == 1) {
            clone_preserving_field_list(CloneType.I2E, 3, 1);
        }
        std.mcast_grp = (bit<16>)hdr.ethernet.multicast;
    }
}
control Depart(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        hdr.ethernet.egress_instance = (bit<8>)std.instance_type;
        hdr.ethernet.egress_length = (bit<8>)std.packet_length;
        hdr.ethernet.kept = meta.kept;
        if (hdr.ethernet.recirculate == 1) {
            hdr.ethernet.recirculate = 0;
            recirculate_preserving_field_list(1);
        }
        if (hdr.ethernet.leave == 1) {
            exit;
        }
        if (std.instance_type != 2 && hdr.ethernet.egress_clone == 1) {
            clone(CloneType.E2E, std.egress_port == 2 ? 32w3 : 2);
        }
        if (hdr.ethernet.truncate == 1) {
            truncate(50);
        }
    }
}
control Nothing(inout headers_t hdr, inout metadata_t meta) { apply { } }
control Deparse(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr); } }

V1Switch(Parse(), Nothing(), Arrive(), Depart(), Nothing(), Deparse()) main;
