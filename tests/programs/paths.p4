// Every path through the switch. The first header chooses the path; `seen` records what each pass saw.
#include <core.p4>
#include <v1model.p4>

header order_t {
    bit<1> clone_in;  bit<1> clone_out;  bit<1> again;     bit<1> round;
    bit<1> multicast; bit<1> cut_in;     bit<1> cut_out;   bit<1> leave;
    bit<1> grow;      bit<1> shrink;     bit<1> copy;      bit<1> list;
    bit<2> drop;      bit<2> session;
    bit<6> length;    bit<2> port;
}
header extra_t { bit<16> value; }
header seen_t {
    bit<8> instance; bit<8> in_port;   bit<8> out_port;  bit<8> rid;
    bit<8> group;    bit<8> spec;      bit<8> in_length; bit<8> out_length;
    bit<8> first;    bit<8> second;    bit<8> both;      bit<8> neither;
    bit<8> inner;    bit<8> untagged;  bit<8> whole;     bit<8> earlier;
    bit<72> wide;
}
struct headers_t { order_t order; extra_t extra; extra_t added; seen_t seen; }

struct inner_t { @field_list(1) bit<8> tagged; bit<8> untagged; }
struct whole_t { bit<8> part; }
struct metadata_t {
    @field_list(1) bit<8> first;
    @field_list(2) bit<8> second;
    @field_list(1, 2) bit<8> both;
    @field_list(2) bit<72> wide;
    @field_list(2) whole_t whole;
    bit<8> neither;
    bit<8> in_length;
    inner_t inner;
}

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start {
        packet.extract(hdr.order);
        packet.extract(hdr.extra);
        hdr.extra.value[3:0] = (bit<4>) std.ingress_port;
        transition accept;
    }
}

control Leave(inout headers_t hdr) {
    apply {
        hdr.order.length = hdr.order.length + 1;
        if (hdr.order.leave == 1) { exit; }
        hdr.order.length = hdr.order.length + 2;
    }
}

control Route(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        if (!hdr.extra.isValid()) { std.egress_spec = 5; return; }
        meta.first = meta.first + 1;
        meta.second = meta.second + 2;
        meta.both = meta.both + 3;
        meta.neither = meta.neither + 4;
        meta.inner.tagged = meta.inner.tagged + 5;
        meta.inner.untagged = meta.inner.untagged + 6;
        meta.whole.part = meta.whole.part + 7;
        meta.wide = meta.wide - 1;
        meta.in_length = (bit<8>) std.packet_length;
        std.egress_spec = (bit<9>) hdr.order.port;
        if (hdr.order.clone_in == 1) {
            if (hdr.order.list == 1) {
                clone_preserving_field_list(CloneType.I2E, (bit<32>) hdr.order.session, 1);
            } else {
                clone(CloneType.I2E, (bit<32>) hdr.order.session);
            }
        }
        if (hdr.order.again == 1 && std.instance_type != 6) { resubmit_preserving_field_list(2); }
        if (hdr.order.drop == 1) { mark_to_drop(std); }
        if (hdr.order.multicast == 1) { std.mcast_grp = (bit<16>) hdr.order.port; }
        if (hdr.order.cut_in == 1) { truncate((bit<32>) hdr.order.length + 14); }
        if (hdr.order.copy == 1) { hdr.added = hdr.extra; }
        if (hdr.order.grow == 1) { hdr.added = { 0xabcd }; }
        if (hdr.order.shrink == 1) { hdr.extra.setInvalid(); }
        Leave.apply(hdr);
        meta.both = meta.both + 0x10;
    }
}

control Finish(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        if (std.egress_port == 5) { return; }
        bit<8> earlier = 0;
        if (hdr.seen.isValid()) { earlier = hdr.seen.instance + 1; }
        hdr.seen = {
            (bit<8>) std.instance_type, (bit<8>) std.ingress_port, (bit<8>) std.egress_port,
            (bit<8>) std.egress_rid, (bit<8>) std.mcast_grp, (bit<8>) std.egress_spec,
            meta.in_length, (bit<8>) std.packet_length, meta.first, meta.second, meta.both,
            meta.neither, meta.inner.tagged, meta.inner.untagged, meta.whole.part, earlier, meta.wide
        };
        if (std.instance_type != 2) {
            if (hdr.order.clone_out == 1) {
                clone(CloneType.E2E, 1);
                clone_preserving_field_list(CloneType.E2E, (bit<32>) hdr.order.session, 2);
            }
            if (hdr.order.drop == 2) { mark_to_drop(std); }
            if (hdr.order.cut_out == 1) { truncate((bit<32>) hdr.order.length + 20); }
        }
        if (hdr.order.round == 1 && std.instance_type == 0) {
            hdr.order.round = 0;
            recirculate_preserving_field_list(1);
        }
        if (hdr.order.leave == 1) { exit; }
        meta.second = meta.second + 0x20;
    }
}

control Nothing(inout headers_t hdr, inout metadata_t meta) { apply { } }
control Deparse(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr); } }

V1Switch(Parse(), Nothing(), Route(), Finish(), Nothing(), Deparse()) main;
