// Forwards by the last byte of the destination MAC. One EtherType bypasses egress, which marks the rest.

#include <core.p4>
#include <tna.p4>

header ethernet_t { bit<40> vendor; bit<8> dst; bit<48> src; bit<16> ether_type; }
struct headers_t { ethernet_t ethernet; }
struct metadata_t { }

parser IP(packet_in packet, out headers_t hdr, out metadata_t meta, out ingress_intrinsic_metadata_t ig) {
    state start {
        packet.extract(ig);
        packet.advance(PORT_METADATA_SIZE);
        packet.extract(hdr.ethernet);
        transition accept;
    }
}

control I(inout headers_t hdr, inout metadata_t meta, in ingress_intrinsic_metadata_t ig,
          in ingress_intrinsic_metadata_from_parser_t parsed,
          inout ingress_intrinsic_metadata_for_deparser_t deparse,
          inout ingress_intrinsic_metadata_for_tm_t tm) {
    action forward(bit<9> port) { tm.ucast_egress_port = port; }
    action drop() { deparse.drop_ctl = 1; }
    table routes {
        key = { hdr.ethernet.dst: exact; }
        actions = { forward; drop; }
        default_action = drop();
    }
    apply {
        routes.apply();
        if (hdr.ethernet.ether_type == 0x9000) tm.bypass_egress = 1;
    }
}

control ID(packet_out packet, inout headers_t hdr, in metadata_t meta,
           in ingress_intrinsic_metadata_for_deparser_t deparse) {
    apply { packet.emit(hdr.ethernet); }
}

parser EP(packet_in packet, out headers_t hdr, out metadata_t meta, out egress_intrinsic_metadata_t eg) {
    state start { packet.extract(eg); packet.extract(hdr.ethernet); transition accept; }
}

control E(inout headers_t hdr, inout metadata_t meta, in egress_intrinsic_metadata_t eg,
          in egress_intrinsic_metadata_from_parser_t parsed,
          inout egress_intrinsic_metadata_for_deparser_t deparse,
          inout egress_intrinsic_metadata_for_output_port_t output) {
    apply { hdr.ethernet.src[15:0] = eg.pkt_length; }
}

control ED(packet_out packet, inout headers_t hdr, in metadata_t meta,
           in egress_intrinsic_metadata_for_deparser_t deparse) {
    apply { packet.emit(hdr.ethernet); }
}

Pipeline(IP(), I(), ID(), EP(), E(), ED()) pipe;
Switch(pipe) main;
