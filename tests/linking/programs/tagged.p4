// Every path through the switch, in a program that takes the tag. The source address chooses the path.
#include <core.p4>
#include <v1model.p4>

enum bit<16> EtherType { SHIM = 0x1234 }
header ethernet_t { bit<48> destination; bit<48> order; EtherType type; }
header shim_t { bit<16> type; }
header seen_t { bit<8> instance; bit<8> parser_length; bit<8> in_length; bit<8> out_length; bit<16> type; }
struct outer_t { ethernet_t ethernet; shim_t shim; }
struct headers_t { outer_t outer; seen_t seen; }
struct metadata_t { @field_list(1) bit<8> passes; bit<8> parser_length; bit<8> in_length; }

#define ORDER(bit) (hdr.outer.ethernet.order[bit:bit] == 1)

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start { transition ethernet; }
    state ethernet {
        packet.extract(hdr.outer.ethernet);
        meta.parser_length = (bit<8>) std.packet_length;
        transition select(hdr.outer.ethernet.type) { EtherType.SHIM: shim; default: accept; }
    }
    state shim { packet.extract(hdr.outer.shim); transition accept; }
}

control Route(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        if (!hdr.outer.ethernet.isValid()) { std.egress_spec = 5; return; }
        meta.in_length = (bit<8>) std.packet_length;
        meta.passes = meta.passes + 1;
        std.egress_spec = (bit<9>) hdr.outer.ethernet.destination[1:0];
        if (hdr.outer.shim.isValid()) {
            hdr.outer.ethernet.type = (EtherType) hdr.outer.shim.type;
            hdr.outer.shim.setInvalid();
        } else if (ORDER(0)) {
            hdr.outer.shim = { (bit<16>) hdr.outer.ethernet.type };
            hdr.outer.ethernet.type = EtherType.SHIM;
        }
        if (ORDER(1)) { clone(CloneType.I2E, 1); }
        if (ORDER(8) && meta.passes < 3) { resubmit_preserving_field_list(1); }
        if (ORDER(9)) { std.mcast_grp = 1; }
        if (ORDER(16)) { truncate(16); }
        if (ORDER(17) && ORDER(18)) { mark_to_drop(std); }
    }
}

control Finish(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        if (!hdr.outer.ethernet.isValid()) { return; }
        hdr.seen = { (bit<8>) std.instance_type, meta.parser_length, meta.in_length,
                     (bit<8>) std.packet_length, (bit<16>) hdr.outer.ethernet.type };
        if (std.instance_type == 2) { exit; }
        if (ORDER(25)) { clone(type = CloneType.E2E, session = 2); }
        if (ORDER(32) && meta.passes == 1) { recirculate_preserving_field_list(1); }
        if (ORDER(33)) { truncate(20); }
        if (ORDER(40) && ORDER(41)) { mark_to_drop(std); }
    }
}

control Nothing(inout headers_t hdr, inout metadata_t meta) { apply { } }
control Deparse(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr); } }

V1Switch(Parse(), Nothing(), Route(), Finish(), Nothing(), Deparse()) main;
