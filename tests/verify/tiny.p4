// A switch that reads one byte past Ethernet, so that every packet can be tried.

#include <core.p4>
#include <v1model.p4>

header ethernet_t { bit<48> dst; bit<48> src; bit<16> ether_type; }
header tiny_t { bit<3> left; bit<3> dst; bit<2> colour; }

struct headers_t { ethernet_t ethernet; tiny_t tiny; }
struct metadata_t { }

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start {
        packet.extract(hdr.ethernet);
        packet.extract(hdr.tiny);
        transition accept;
    }
}

control Route(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    action drop() { mark_to_drop(std); }
    action send(bit<9> port) { std.egress_spec = port; }
    action paint(bit<9> port, bit<2> colour) { send(port); hdr.tiny.colour = colour; }
    action shift(bit<9> port) { send(port); hdr.tiny.dst = hdr.tiny.dst + (bit<3>) hdr.tiny.colour; }
    action spread() { std.mcast_grp = 1; }

    table routes {
        key = { hdr.tiny.dst: ternary; hdr.tiny.colour: range; std.ingress_port: ternary; }
        actions = { drop; send; paint; shift; spread; }
        default_action = drop();
    }

    apply {
        if (!hdr.tiny.isValid() || hdr.tiny.left == 0) {
            drop();
            exit;
        }
        hdr.tiny.left = hdr.tiny.left - 1;
        routes.apply();
    }
}

control Pass(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply { }
}

control Nothing(inout headers_t hdr, inout metadata_t meta) {
    apply { }
}

control Deparse(packet_out packet, in headers_t hdr) {
    apply { packet.emit(hdr); }
}

V1Switch(Parse(), Nothing(), Route(), Pass(), Nothing(), Deparse()) main;
