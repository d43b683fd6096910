// Passes frames between ports 1 and 2. It splits Ethernet, looks ahead at the EtherType, may put another
// header first, and does not parse its mirror's copies. The source address gives the orders.
#include <core.p4>
#include <tna.p4>

const bit<16> WRAPPED = 0xBF02;
header own_t { bit<8> kind; }
header copy_t { bit<8> kind; bit<8> note; }
header wrapper_t { bit<48> first; bit<48> second; bit<16> type; }
header addresses_t { bit<48> destination; bit<48> order; }
header vlan_t { bit<16> type; bit<16> id; }
header type_t { bit<16> value; }
header length_t { bit<16> value; }
struct headers_t { own_t own; length_t length; wrapper_t wrapper; addresses_t ethernet; vlan_t vlan; type_t type; }
struct metadata_t { MirrorId_t session; bit<8> kind; bit<8> note; }

#define ORDER(bit) (hdr.ethernet.order[bit:bit] == 1)
#define FRAME \
    state frame { \
        wrapper_t ahead = packet.lookahead<wrapper_t>(); \
        transition select(ahead.type) { WRAPPED: wrapper; default: ethernet; } \
    } \
    state wrapper { packet.extract(hdr.wrapper); transition ethernet; } \
    state ethernet { \
        packet.extract(hdr.ethernet); \
        transition select(packet.lookahead<bit<16>>()) { 0x8100: vlan; default: ether_type; } \
    } \
    state vlan { packet.extract(hdr.vlan); transition ether_type; } \
    state ether_type { packet.extract(hdr.type); transition accept; }

parser InParser(packet_in packet, out headers_t hdr, out metadata_t meta, out ingress_intrinsic_metadata_t intrinsic) {
    state start {
        packet.extract(intrinsic);
        packet.advance(PORT_METADATA_SIZE);
        transition frame;
    }
    FRAME
}

control In(inout headers_t hdr, inout metadata_t meta, in ingress_intrinsic_metadata_t intrinsic,
           in ingress_intrinsic_metadata_from_parser_t parsed,
           inout ingress_intrinsic_metadata_for_deparser_t deparse, inout ingress_intrinsic_metadata_for_tm_t tm) {
    apply {
        tm.ucast_egress_port = intrinsic.ingress_port ^ 3;
        if (ORDER(0)) { tm.bypass_egress = 1; } else { hdr.own = { 1 }; }
        if (ORDER(1)) { deparse.mirror_type = 1; meta.session = 5; meta.kind = 2; meta.note = 7; }
        if (ORDER(2)) { hdr.wrapper.setInvalid(); }
        if (ORDER(3)) { hdr.vlan.setInvalid(); }
    }
}

control InDeparser(packet_out packet, inout headers_t hdr, in metadata_t meta,
                   in ingress_intrinsic_metadata_for_deparser_t deparse) {
    Mirror() mirror;
    apply {
        if (deparse.mirror_type == 1) { mirror.emit<copy_t>(meta.session, { meta.kind, meta.note }); }
        packet.emit(hdr);
    }
}

parser CopyParser(packet_in packet, inout metadata_t meta) {
    state start {
        copy_t copy;
        packet.extract(copy);
        meta.note = copy.note;
        transition select(packet.lookahead<wrapper_t>().type) { 0xBF03: unwrap; default: accept; }
    }
    state unwrap { packet.advance(112); transition accept; }
}

parser OutParser(packet_in packet, out headers_t hdr, out metadata_t meta, out egress_intrinsic_metadata_t intrinsic) {
    state start {
        packet.extract(intrinsic);
        transition select(packet.lookahead<bit<8>>()) { 1: bridged; default: copied; }
    }
    state copied { CopyParser.apply(packet, meta); transition accept; }
    state bridged { meta.note = 0; packet.advance(8); transition frame; }
    FRAME
}

control Out(inout headers_t hdr, inout metadata_t meta, in egress_intrinsic_metadata_t intrinsic,
            in egress_intrinsic_metadata_from_parser_t parsed,
            inout egress_intrinsic_metadata_for_deparser_t deparse,
            inout egress_intrinsic_metadata_for_output_port_t output) {
    apply {
        if (meta.note == 7) {
            hdr.length = { intrinsic.pkt_length };
        } else if (ORDER(4)) {
            hdr.type.value = WRAPPED;
        } else if (hdr.vlan.isValid()) {
            hdr.vlan.id = intrinsic.pkt_length;
        }
    }
}

control OutDeparser(packet_out packet, inout headers_t hdr, in metadata_t meta,
                    in egress_intrinsic_metadata_for_deparser_t deparse) {
    apply { packet.emit(hdr); }
}

Pipeline(InParser(), In(), InDeparser(), OutParser(), Out(), OutDeparser()) pipe;
Switch(pipe) main;
