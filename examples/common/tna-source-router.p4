// source-router.p4 for Tofino 1 and 2: forwards IPv4 along a route that the sender writes after the
// Ethernet header, one byte for each switch. The top bit marks the last byte. Port 0 drops the packet.

#include <core.p4>
#if __TARGET_TOFINO__ == 2
#include <t2na.p4>
#else
#include <tna.p4>
#endif
#include "ipv4.p4"

const bit<16> ETHERTYPE_ROUTE = 0x1234;

header step_t {
    bit<1> is_last;
    bit<7> port;
}

struct headers_t {
    ethernet_t ethernet;
#if __TARGET_TOFINO__ == 2
    // `pop_front` needs all the steps in one group, which here has 12 ordinary containers.
    step_t[12] route;
#else
    step_t[16] route;
#endif
    ipv4_t ipv4;
    ports_t ports;
}

struct metadata_t { }

parser FrameParser(packet_in packet, out headers_t hdr) {
    state start {
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.ether_type) {
            ETHERTYPE_ROUTE: parse_step;
            default: accept;
        }
    }

    state parse_step {
        packet.extract(hdr.route.next);
        transition select(hdr.route.last.is_last) {
            1: parse_ipv4;
            default: parse_step;
        }
    }

    state parse_ipv4 {
        packet.extract(hdr.ipv4);
        transition select(hdr.ipv4.ihl, hdr.ipv4.fragment_offset, hdr.ipv4.protocol) {
            (5, 0, PROTOCOL_TCP): parse_ports;
            (5, 0, PROTOCOL_UDP): parse_ports;
            default: accept;
        }
    }

    state parse_ports {
        packet.extract(hdr.ports);
        transition accept;
    }
}

parser SourceIngressParser(packet_in packet, out headers_t hdr, out metadata_t meta,
                           out ingress_intrinsic_metadata_t ig_intr_md) {
    FrameParser() frame;

    state start {
        packet.extract(ig_intr_md);
        packet.advance(PORT_METADATA_SIZE);
        frame.apply(packet, hdr);
        transition accept;
    }
}

control SourceIngress(inout headers_t hdr, inout metadata_t meta,
                      in ingress_intrinsic_metadata_t ig_intr_md,
                      in ingress_intrinsic_metadata_from_parser_t ig_prsr_md,
                      inout ingress_intrinsic_metadata_for_deparser_t ig_dprsr_md,
                      inout ingress_intrinsic_metadata_for_tm_t ig_tm_md) {
    // An instruction cannot copy between containers of different sizes, but a hash unit can.
    Hash<bit<9>>(HashAlgorithm_t.IDENTITY) widen;

    action leave_by_first_step() {
        ig_tm_md.ucast_egress_port = widen.get({ 2w0, hdr.route[0].port });
    }

    apply {
        if (hdr.ipv4.isValid() && hdr.route[0].port != 0) {
            leave_by_first_step();
            if (hdr.route[0].is_last == 1) {
                hdr.ethernet.ether_type = ETHERTYPE_IPV4;
            }
            hdr.route.pop_front(1);
            hdr.ipv4.ttl = hdr.ipv4.ttl - 1;
        } else {
            ig_dprsr_md.drop_ctl = 1;
        }
    }
}

control SourceIngressDeparser(packet_out packet, inout headers_t hdr, in metadata_t meta,
                              in ingress_intrinsic_metadata_for_deparser_t ig_dprsr_md) {
    Checksum() ipv4_checksum;

    apply {
        if (hdr.ipv4.isValid()) {
            hdr.ipv4.checksum = ipv4_checksum.update(IPV4_CHECKSUM_FIELDS(hdr.ipv4));
        }
        packet.emit(hdr.ethernet);
        packet.emit(hdr.route);
        packet.emit(hdr.ipv4);
        packet.emit(hdr.ports);
    }
}

parser SourceEgressParser(packet_in packet, out headers_t hdr, out metadata_t meta,
                          out egress_intrinsic_metadata_t eg_intr_md) {
    FrameParser() frame;

    state start {
        packet.extract(eg_intr_md);
        frame.apply(packet, hdr);
        transition accept;
    }
}

control SourceEgress(inout headers_t hdr, inout metadata_t meta,
                     in egress_intrinsic_metadata_t eg_intr_md,
                     in egress_intrinsic_metadata_from_parser_t eg_prsr_md,
                     inout egress_intrinsic_metadata_for_deparser_t eg_dprsr_md,
                     inout egress_intrinsic_metadata_for_output_port_t eg_port_md) {
    apply { }
}

control SourceEgressDeparser(packet_out packet, inout headers_t hdr, in metadata_t meta,
                             in egress_intrinsic_metadata_for_deparser_t eg_dprsr_md) {
    apply {
        packet.emit(hdr.ethernet);
        packet.emit(hdr.route);
        packet.emit(hdr.ipv4);
        packet.emit(hdr.ports);
    }
}

Pipeline(SourceIngressParser(), SourceIngress(), SourceIngressDeparser(),
         SourceEgressParser(), SourceEgress(), SourceEgressDeparser()) pipe;

Switch(pipe) main;
