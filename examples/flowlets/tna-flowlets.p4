// flowlets.p4 for Tofino 1 and 2.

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
    bit<8> flow;
    // In units of 1,024 ns.
    bit<32> now;
    bit<32> gap;
}

struct nothing_t { }

parser FlowletParser(packet_in packet, out headers_t hdr, out metadata_t meta,
                     out ingress_intrinsic_metadata_t ig_intr_md) {
    state start {
        meta.flow = 0;
        meta.now = 0;
        meta.gap = 0;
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

control FlowletIngress(inout headers_t hdr, inout metadata_t meta,
                       in ingress_intrinsic_metadata_t ig_intr_md,
                       in ingress_intrinsic_metadata_from_parser_t ig_prsr_md,
                       inout ingress_intrinsic_metadata_for_deparser_t ig_dprsr_md,
                       inout ingress_intrinsic_metadata_for_tm_t ig_tm_md) {
    // No container can hold a slice that starts inside a byte, and also subtract from it.
    Hash<bit<32>>(HashAlgorithm_t.IDENTITY) realign;
    Register<bit<32>, bit<8>>(256) last_seen;
    RegisterAction<bit<32>, bit<8>, bit<32>>(last_seen) see = {
        void apply(inout bit<32> seen, out bit<32> before) {
            before = seen;
            seen = meta.now;
        }
    };

    // 3 or 4, or 0 for a flow that has sent nothing.
    Register<bit<8>, bit<8>>(256) uplink;
    RegisterAction<bit<8>, bit<8>, bit<8>>(uplink) move = {
        void apply(inout bit<8> port, out bit<8> chosen) {
            if (port == 3) { port = 4; } else { port = 3; }
            chosen = port;
        }
    };
    RegisterAction<bit<8>, bit<8>, bit<8>>(uplink) stay = {
        void apply(inout bit<8> port, out bit<8> chosen) {
            if (port == 0) { port = 3; }
            chosen = port;
        }
    };

    action drop() {
        ig_dprsr_md.drop_ctl = 1;
    }

    action forward(bit<9> port) {
        ig_tm_md.ucast_egress_port = port;
        hdr.ipv4.ttl = hdr.ipv4.ttl - 1;
    }

    // A flow moves to the other uplink once it has paused for `gap`.
    action balance(bit<32> gap) {
        meta.gap = gap;
        meta.flow = hdr.ipv4.src[3:0] ++ hdr.ipv4.dst[3:0];
        hdr.ipv4.ttl = hdr.ipv4.ttl - 1;
    }

    table routes {
        key = { hdr.ipv4.dst: lpm; }
        actions = { forward; balance; drop; }
        default_action = drop();
        size = 1024;
    }

    // A gateway cannot test the result of a subtraction.
    table gap_is_over {
        key = { meta.gap: exact; }
        actions = { NoAction; }
        const entries = { 0: NoAction(); }
        size = 1;
    }

    apply {
        meta.now = realign.get({ ig_prsr_md.global_tstamp[41:10] });
        if (!hdr.ipv4.isValid() || hdr.ipv4.ttl <= 1) {
            drop();
        } else {
            switch (routes.apply().action_run) {
                balance: {
                    bit<32> pause = see.execute(meta.flow);
                    pause = meta.now - pause;
                    meta.gap = meta.gap |-| pause;
                    bit<8> port;
                    if (gap_is_over.apply().hit) {
                        port = move.execute(meta.flow);
                    } else {
                        port = stay.execute(meta.flow);
                    }
                    if (port == 4) {
                        ig_tm_md.ucast_egress_port = 4;
                    } else {
                        ig_tm_md.ucast_egress_port = 3;
                    }
                }
            }
        }
    }
}

control FlowletDeparser(packet_out packet, inout headers_t hdr, in metadata_t meta,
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

Pipeline(FlowletParser(), FlowletIngress(), FlowletDeparser(),
         FrameParser(), NoEgress(), FrameDeparser()) pipe;

Switch(pipe) main;
