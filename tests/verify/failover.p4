// Goes round a failed link in three ways: by a register, by a table, and by a selector.

#include <core.p4>
#include <v1model.p4>

header ethernet_t { bit<48> dst; bit<48> src; bit<16> ether_type; }
header tiny_t { bit<3> left; bit<2> dst; bit<3> flow; }

struct headers_t { ethernet_t ethernet; tiny_t tiny; }
struct metadata_t { bit<9> backup; }

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start {
        packet.extract(hdr.ethernet);
        packet.extract(hdr.tiny);
        transition accept;
    }
}

control Route(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    register<bit<1>>(8) down;
    action_selector(HashAlgorithm.crc16, 16, 8) spread;

    action drop() { mark_to_drop(std); }
    action send(bit<9> port, bit<9> backup) { std.egress_spec = port; meta.backup = backup; }
    action use_backup() { std.egress_spec = meta.backup; }

    table routes {
        key = { hdr.tiny.dst: exact; hdr.tiny.flow: selector; }
        actions = { send; }
        implementation = spread;
    }

    table failed {
        key = { std.egress_spec: exact; }
        actions = { use_backup; NoAction; }
    }

    apply {
        drop();
        if (hdr.tiny.isValid() && hdr.tiny.left != 0) {
            hdr.tiny.left = hdr.tiny.left - 1;
            routes.apply();
            bit<1> is_down = 0;
            down.read(is_down, (bit<32>) std.egress_spec);
            if (is_down == 1) {
                use_backup();
            } else {
                failed.apply();
            }
        }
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
