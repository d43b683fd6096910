// Every path through the switch, in a program that splits Ethernet, looks ahead at the EtherType, and may
// put another header first. The source address chooses the path.
#include <core.p4>
#include <v1model.p4>

const bit<16> WRAPPED = 0xBF02;
header wrapper_t { bit<96> unused; bit<16> type; }
header note_t { bit<16> port; }
header addresses_t { bit<48> destination; bit<48> order; }
header vlan_t { bit<16> type; bit<16> id; }
header type_t { bit<16> value; }
header seen_t { bit<8> instance; bit<8> parser_length; bit<8> in_length; bit<8> out_length; }
struct headers_t { wrapper_t wrapper; note_t note; addresses_t ethernet; vlan_t vlan; type_t type; seen_t seen; }
struct metadata_t { @field_list(1) bit<8> passes; bit<8> parser_length; bit<8> in_length; }

#define ORDER(bit) (hdr.ethernet.order[bit:bit] == 1)

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start {
        meta.parser_length = (bit<8>) std.packet_length;
        wrapper_t ahead = packet.lookahead<wrapper_t>();
        transition select(ahead.type) { WRAPPED: wrapper; 0xBE00 &&& 0xFF00: accept; default: ethernet; }
    }
    state wrapper { packet.extract(hdr.wrapper); transition ethernet; }
    state ethernet {
        packet.extract(hdr.ethernet);
        transition select(packet.lookahead<bit<16>>()) { 0x8100: vlan; default: ether_type; }
    }
    state vlan { packet.extract(hdr.vlan); transition ether_type; }
    state ether_type { packet.extract(hdr.type); transition accept; }
}

control Route(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        if (!hdr.type.isValid()) { std.egress_spec = 5; return; }
        meta.in_length = (bit<8>) std.packet_length;
        meta.passes = meta.passes + 1;
        std.egress_spec = (bit<9>) hdr.ethernet.destination[1:0];
        if (ORDER(0)) { hdr.wrapper.setInvalid(); }
        if (ORDER(2)) { hdr.vlan.setInvalid(); }
        if (ORDER(3) && ORDER(4)) { hdr.type.value = WRAPPED; }
        if (ORDER(1)) { clone(CloneType.I2E, 1); }
        if (ORDER(8) && meta.passes < 3) { resubmit_preserving_field_list(1); }
        if (ORDER(9)) { std.mcast_grp = 1; }
        if (ORDER(16)) { truncate(ORDER(19) && ORDER(20) ? 32w11 : 16); }
        if (ORDER(17) && ORDER(18)) { mark_to_drop(std); }
    }
}

control Finish(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        if (!hdr.type.isValid()) { return; }
        hdr.seen = { (bit<8>) std.instance_type, meta.parser_length, meta.in_length, (bit<8>) std.packet_length };
        if (std.instance_type == 2) { exit; }
        if (ORDER(25)) { clone(CloneType.E2E, 2); }
        if (ORDER(32) && meta.passes == 1) { recirculate_preserving_field_list(1); }
        if (ORDER(34) && ORDER(35)) { hdr.note = { (bit<16>) std.egress_port }; }
        if (ORDER(40) && ORDER(41)) { mark_to_drop(std); }
    }
}

control Nothing(inout headers_t hdr, inout metadata_t meta) { apply { } }
control Deparse(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr); } }

V1Switch(Parse(), Nothing(), Route(), Finish(), Nothing(), Deparse()) main;
