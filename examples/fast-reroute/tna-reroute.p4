// reroute.p4 for Tofino 1 and 2.

#include <core.p4>
#if __TARGET_TOFINO__ == 2
#include <t2na.p4>
#else
#include <tna.p4>
#endif
#include "../common/ipv4.p4"

struct headers_t {
    ethernet_t ethernet;
    ipv4_t ipv4;
}

struct metadata_t {
    bit<9> primary;
    bit<9> backup;
}

struct nothing_t { }

parser RerouteParser(packet_in packet, out headers_t hdr, out metadata_t meta,
                     out ingress_intrinsic_metadata_t ig_intr_md) {
    state start {
        meta.primary = 0;
        meta.backup = 0;
        packet.extract(ig_intr_md);
        packet.advance(PORT_METADATA_SIZE);
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.ether_type) {
            ETHERTYPE_IPV4: parse_ipv4;
            default: accept;
        }
    }

    state parse_ipv4 {
        packet.extract(hdr.ipv4);
        transition accept;
    }
}

control RerouteIngress(inout headers_t hdr, inout metadata_t meta,
                       in ingress_intrinsic_metadata_t ig_intr_md,
                       in ingress_intrinsic_metadata_from_parser_t ig_prsr_md,
                       inout ingress_intrinsic_metadata_for_deparser_t ig_dprsr_md,
                       inout ingress_intrinsic_metadata_for_tm_t ig_tm_md) {
    // 1 for each port whose link has failed. Only the control plane writes it.
    Register<bit<8>, bit<9>>(512) down;

    action drop() {
        ig_dprsr_md.drop_ctl = 1;
    }

    // A backup of 0 is none.
    action route(bit<9> primary, bit<9> backup) {
        meta.primary = primary;
        meta.backup = backup;
        hdr.ipv4.ttl = hdr.ipv4.ttl - 1;
    }

    table routes {
        key = { hdr.ipv4.dst: lpm; }
        actions = { route; drop; }
        default_action = drop();
        size = 1024;
    }

    apply {
        if (!hdr.ipv4.isValid() || hdr.ipv4.ttl <= 1) {
            drop();
        } else {
            switch (routes.apply().action_run) {
                route: {
                    bit<8> is_down = down.read(meta.primary);
                    if (is_down == 0) {
                        ig_tm_md.ucast_egress_port = meta.primary;
                    } else if (meta.backup != 0) {
                        ig_tm_md.ucast_egress_port = meta.backup;
                    } else {
                        drop();
                    }
                }
            }
        }
    }
}

control RerouteDeparser(packet_out packet, inout headers_t hdr, in metadata_t meta,
                        in ingress_intrinsic_metadata_for_deparser_t ig_dprsr_md) {
    Checksum() ipv4_checksum;

    apply {
        if (hdr.ipv4.isValid()) {
            hdr.ipv4.checksum = ipv4_checksum.update(IPV4_CHECKSUM_FIELDS(hdr.ipv4));
        }
        packet.emit(hdr.ethernet);
        packet.emit(hdr.ipv4);
    }
}

parser FrameParser(packet_in packet, out headers_t hdr, out nothing_t eg_md,
                   out egress_intrinsic_metadata_t eg_intr_md) {
    state start {
        packet.extract(eg_intr_md);
        packet.extract(hdr.ethernet);
        transition accept;
    }
}

control NoEgress(inout headers_t hdr, inout nothing_t eg_md,
                 in egress_intrinsic_metadata_t eg_intr_md,
                 in egress_intrinsic_metadata_from_parser_t eg_prsr_md,
                 inout egress_intrinsic_metadata_for_deparser_t eg_dprsr_md,
                 inout egress_intrinsic_metadata_for_output_port_t eg_port_md) {
    apply { }
}

control FrameDeparser(packet_out packet, inout headers_t hdr, in nothing_t eg_md,
                      in egress_intrinsic_metadata_for_deparser_t eg_dprsr_md) {
    apply {
        packet.emit(hdr.ethernet);
    }
}

Pipeline(RerouteParser(), RerouteIngress(), RerouteDeparser(),
         FrameParser(), NoEgress(), FrameDeparser()) pipe;

Switch(pipe) main;
