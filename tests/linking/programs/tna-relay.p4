// Passes frames between ports 1 and 2. Its egress never parses Ethernet.
#include <core.p4>
#if __TARGET_TOFINO__ == 2
#include <t2na.p4>
#else
#include <tna.p4>
#endif

header ethernet_t { bit<48> destination; bit<48> source; bit<16> type; }
struct headers_t { ethernet_t ethernet; }
struct nothing_t { }

parser Chip(packet_in packet, out ingress_intrinsic_metadata_t intrinsic) {
    state start {
        packet.extract(intrinsic);
        transition select(intrinsic.resubmit_flag) { 1: again; 0: first; }
    }
    state again { transition reject; }
    state first { packet.advance(PORT_METADATA_SIZE); transition accept; }
}

parser InParser(packet_in packet, out headers_t hdr, out nothing_t meta, out ingress_intrinsic_metadata_t intrinsic) {
    Chip() chip;
    state start { chip.apply(packet, intrinsic); transition frame; }
    state frame { packet.extract(hdr.ethernet); transition accept; }
}

control In(inout headers_t hdr, inout nothing_t meta, in ingress_intrinsic_metadata_t intrinsic,
           in ingress_intrinsic_metadata_from_parser_t parsed,
           inout ingress_intrinsic_metadata_for_deparser_t deparse, inout ingress_intrinsic_metadata_for_tm_t tm) {
    apply { tm.ucast_egress_port = intrinsic.ingress_port ^ 3; }
}

control InDeparser(packet_out packet, inout headers_t hdr, in nothing_t meta,
                   in ingress_intrinsic_metadata_for_deparser_t deparse) {
    apply { packet.emit(hdr); }
}

parser OutParser(packet_in packet, out nothing_t hdr, out nothing_t meta, out egress_intrinsic_metadata_t intrinsic) {
    state start { packet.extract(intrinsic); transition accept; }
}

control Out(inout nothing_t hdr, inout nothing_t meta, in egress_intrinsic_metadata_t intrinsic,
            in egress_intrinsic_metadata_from_parser_t parsed,
            inout egress_intrinsic_metadata_for_deparser_t deparse,
            inout egress_intrinsic_metadata_for_output_port_t output) {
    apply { }
}

control OutDeparser(packet_out packet, inout nothing_t hdr, in nothing_t meta,
                    in egress_intrinsic_metadata_for_deparser_t deparse) {
    apply { }
}

Pipeline(InParser(), In(), InDeparser(), OutParser(), Out(), OutDeparser()) pipe;
Switch(pipe) main;
