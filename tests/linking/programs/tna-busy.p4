// Passes frames between ports 1 and 2. Each bit of `orders` asks for something that a linker can get wrong.
#include <core.p4>
#if __TARGET_TOFINO__ == 2
#include <t2na.p4>
#else
#include <tna.p4>
#endif

header ethernet_t { bit<48> destination; bit<48> source; bit<16> type; }
header orders_t {
    bit<1> bypass; bit<1> exit_ingress; bit<1> exit_egress; bit<1> mirror_ingress;
    bit<1> mirror_egress; bit<1> multicast; bit<1> resubmit; bit<1> drop_in_egress;
    bit<8> ingress_note;
    bit<8> egress_note;
    bit<16> length;
}
header own_t { bit<8> kind; }
header copy_t { bit<8> kind; bit<8> note; }
@pa_no_overlay("ingress", "meta.session")
struct headers_t { own_t own; ethernet_t ethernet; orders_t orders; }
struct metadata_t { MirrorId_t session; bit<8> kind; copy_t copy; bit<16> length; bit<3> class; }

parser InParser(packet_in packet, out headers_t hdr, out metadata_t meta, out ingress_intrinsic_metadata_t intrinsic) {
    state start {
        packet.extract(intrinsic);
        transition select(intrinsic.resubmit_flag) { 1: again; 0: first; }
    }
    state again { packet.advance(PORT_METADATA_SIZE); transition frame; }
    state first { packet.advance(PORT_METADATA_SIZE); transition frame; }
    state frame { packet.extract(hdr.ethernet); packet.extract(hdr.orders); transition accept; }
}

control Skip(inout headers_t hdr, inout ingress_intrinsic_metadata_for_tm_t tm) {
    apply {
        if (hdr.orders.bypass == 1) {
            tm.bypass_egress = 1;
            hdr.own.setInvalid();
        }
        if (hdr.orders.exit_ingress == 1) { exit; }
    }
}

control In(inout headers_t hdr, inout metadata_t meta, in ingress_intrinsic_metadata_t intrinsic,
           in ingress_intrinsic_metadata_from_parser_t parsed,
           inout ingress_intrinsic_metadata_for_deparser_t deparse, inout ingress_intrinsic_metadata_for_tm_t tm) {
    Skip() skip;
    apply {
        hdr.own.setValid();
        hdr.own.kind = 1;
        tm.ucast_egress_port = intrinsic.ingress_port ^ 3;
        if (hdr.orders.multicast == 1) { tm.mcast_grp_a = 1; }
        if (hdr.orders.resubmit == 1 && intrinsic.resubmit_flag == 0) { deparse.resubmit_type = 1; }
        if (hdr.orders.mirror_ingress == 1) { deparse.mirror_type = 1; meta.session = 5; meta.kind = 2; }
        skip.apply(hdr, tm);
        hdr.orders.ingress_note = hdr.orders.ingress_note + 1;
    }
}

control InDeparser(packet_out packet, inout headers_t hdr, in metadata_t meta,
                   in ingress_intrinsic_metadata_for_deparser_t deparse) {
    Mirror() mirror;
    Resubmit() resubmit;
    apply {
        if (deparse.resubmit_type == 1) { resubmit.emit(); }
        if (deparse.mirror_type == 1) { mirror.emit<copy_t>(meta.session, { meta.kind, hdr.orders.ingress_note }); }
        packet.emit(hdr);
    }
}

parser OutParser(packet_in packet, out headers_t hdr, out metadata_t meta, out egress_intrinsic_metadata_t intrinsic) {
    state start {
        packet.extract(intrinsic);
        meta.length = intrinsic.pkt_length;
        transition select(packet.lookahead<bit<8>>()) { 1: bridged; default: mirrored; }
    }
    state bridged { packet.extract(hdr.own); transition frame; }
    state mirrored { packet.extract(meta.copy); meta.class = intrinsic.egress_port[2:0]; transition frame; }
    state frame { packet.extract(hdr.ethernet); packet.extract(hdr.orders); transition accept; }
}

control Out(inout headers_t hdr, inout metadata_t meta, in egress_intrinsic_metadata_t intrinsic,
            in egress_intrinsic_metadata_from_parser_t parsed,
            inout egress_intrinsic_metadata_for_deparser_t deparse,
            inout egress_intrinsic_metadata_for_output_port_t output) {
    action stop() { exit; }
    table stops {
        key = { hdr.orders.exit_egress: exact; intrinsic.pkt_length: ternary; }
        actions = { stop; NoAction; }
        const entries = { (1, 0 &&& 1): stop(); }
    }
    apply {
        hdr.orders.length = meta.length;
        if (meta.copy.isValid()) {
            hdr.orders.egress_note = meta.copy.note;
            if (meta.class == 1) { hdr.ethernet.type = 1; }
        } else {
            if (hdr.orders.mirror_egress == 1) { deparse.mirror_type = 7; meta.session = 5; meta.kind = 3; }
            if (hdr.orders.drop_in_egress == 1) { deparse.drop_ctl = 1; }
            stops.apply();
            hdr.orders.egress_note = hdr.orders.egress_note + 1;
        }
    }
}

control OutDeparser(packet_out packet, inout headers_t hdr, in metadata_t meta,
                    in egress_intrinsic_metadata_for_deparser_t deparse) {
    Mirror() mirror;
    apply {
        if (deparse.mirror_type == 7) { mirror.emit<copy_t>(meta.session, { meta.kind, hdr.orders.egress_note }); }
        packet.emit(hdr.ethernet);
        packet.emit(hdr.orders);
    }
}

In() named_ingress;
Pipeline(InParser(), named_ingress, InDeparser(), OutParser(), Out(), OutDeparser()) pipe;
Switch(pipe) main;
