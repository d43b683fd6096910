// Stacks, unions, varbit, lookahead and every parser error, from inside a sub-parser.
#include <core.p4>
#include <v1model.p4>

error { Unwanted }

header order_t { bit<5> pad; bit<3> shape; bit<4> index; bit<4> change; }
header item_t { bit<6> value; bool more; bit<1> last; }
header short_t { bit<8> value; }
header long_t { bit<3> a; int<70> b; bit<7> c; }
header option_t { bit<4> kind; varbit<96> data; bit<4> tail; }
header_union either_t { short_t small; long_t large; }
header result_t { bit<8> code; bit<8> count; bit<8> peeked; bit<8> length; bit<8> same; }
struct inner_t { order_t order; item_t[3] items; either_t either; either_t[2] many; option_t option; }
struct headers_t { result_t result; inner_t inner; option_t copy; }
struct metadata_t { bit<8> count; bit<8> peeked; }

parser Inner(packet_in packet, out inner_t hdr, inout metadata_t meta) {
    state start {
        packet.extract(hdr.order);
        transition select(hdr.order.shape) { 0: item; 1: either; 2: many; 3: option; 4: skip; 5: peek; 6: check; }
    }
    state item {
        packet.extract(hdr.items.next);
        meta.count = (bit<8>) hdr.items.lastIndex;
        transition select(hdr.items.last.last) { 1: accept; default: item; }
    }
    state either { transition select(packet.lookahead<bit<8>>()[0:0]) { 0: small; 1: large; } }
    state small { packet.extract(hdr.either.small); transition accept; }
    state large { packet.extract(hdr.either.large); transition accept; }
    state many {
        packet.extract(hdr.many.next.small);
        packet.extract(hdr.many.next.large);
        transition accept;
    }
    state option {
        packet.extract(hdr.option, (bit<32>) (hdr.order.index ++ hdr.order.change) * 4);
        transition accept;
    }
    state skip { packet.advance((bit<32>) hdr.order.change * 4); transition small; }
    state peek { meta.peeked = (bit<8>) packet.lookahead<long_t>().c; transition item; }
    state check { verify(hdr.order.change != 1, error.Unwanted); transition reject; }
}

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start {
        Inner.apply(packet, hdr.inner, meta);
        meta.count = meta.count + 0x10;
        transition accept;
    }
}

control Change(inout inner_t hdr, inout option_t copy) {
    apply {
        switch (hdr.order.change) {
            0: { hdr.items.pop_front(1); }
            1: { hdr.items.push_front(2); hdr.items[1] = { 5, true, 0 }; }
            2: { hdr.either.small.setValid(); hdr.many.pop_front(1); copy = hdr.option; }
            3: { hdr.items[2] = hdr.items[0]; hdr.many[0] = hdr.either; }
            4: { hdr.items.pop_front(4); hdr.many.push_front(1); hdr.option.setInvalid(); }
            5:
            6: {
                if (hdr.order.index < 3) {
                    hdr.items[hdr.order.index].setValid();
                    hdr.items[hdr.order.index].value = 0x2a;
                }
            }
            default: { hdr.either.large.setInvalid(); }
        }
    }
}

control Route(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        std.egress_spec = 1;
        hdr.result = { 0, meta.count, meta.peeked, 0, 0 };
        if (std.parser_error == error.PacketTooShort) { hdr.result.code = 1; }
        else if (std.parser_error == error.NoMatch) { hdr.result.code = 2; }
        else if (std.parser_error == error.StackOutOfBounds) { hdr.result.code = 3; }
        else if (std.parser_error == error.HeaderTooShort) { hdr.result.code = 4; }
        else if (std.parser_error == error.ParserInvalidArgument) { hdr.result.code = 5; }
        else if (std.parser_error == error.Unwanted) { hdr.result.code = 6; }
        if (hdr.inner.order.isValid()) { Change.apply(hdr.inner, hdr.copy); }
        if (hdr.inner.items[0] == hdr.inner.items[2]) { hdr.result.same[0:0] = 1; }
        if (hdr.inner.either.isValid()) { hdr.result.same[1:1] = 1; }
    }
}

control Finish(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply { hdr.result.length = (bit<8>) std.packet_length; }
}

control Nothing(inout headers_t hdr, inout metadata_t meta) { apply { } }
control Deparse(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr); } }

V1Switch(Parse(), Nothing(), Route(), Finish(), Nothing(), Deparse()) main;
