// Every way in which something gets its control-plane name.
#include <v1model.p4>

header word_t { bit<16> value; @name("renamed") bit<16> other; }
header_union either_t { word_t left; word_t right; }
struct headers_t { word_t word; word_t[2] stack; either_t either; }
enum bit<8> Kind { plain = 1, fancy = 2 }
struct meta_t { Kind kind; @name(".far") bit<8> near; bit<16> low; }
const bit<16> MASK = 0x0ff0;

register<bit<16>>(4) shared;
action outside(@name("amount") bit<16> by) { shared.write(0, by); }
@name("other_name") action renamed_outside() {}

parser Inner(packet_in packet, out word_t word) {
    value_set<bit<16>>(2) words;
    state start {
        packet.extract(word);
        transition select(word.value) { words: more; default: accept; }
    }
    state more { word.other = 1; transition accept; }
}

parser Parse(packet_in packet, out headers_t hdr, inout meta_t meta, inout standard_metadata_t sm) {
    Inner() inner;
    state start { inner.apply(packet, hdr.word); transition accept; }
}

control Step(inout bit<16> value);

control Leaf(inout bit<16> value) {
    action set(bit<16> to) { value = to; }
    table look { key = { value: exact; } actions = { set; } }
    apply { look.apply(); }
}

control Rooted(inout bit<16> value) {
    Leaf() leaf;
    apply { leaf.apply(value); }
}

control Wrapper(inout bit<16> value)(Step step) {
    apply { step.apply(value); }
}

control Sized(inout bit<16> value)(int entries) {
    counter(entries, CounterType.packets) seen;
    @name(".absolute") table look { key = { value: exact; } actions = { NoAction; } size = entries; }
    apply { look.apply(); seen.count(0); }
}

control Forward(inout headers_t hdr, inout meta_t meta, inout standard_metadata_t sm) {
    Leaf() first;
    @name("second") Leaf() unnamed;
    @name(".Top") Leaf() lifted;
    Leaf() lent;
    Wrapper(lent) borrowing;
    Wrapper(Leaf()) owning;
    Sized(8) sized;
    direct_counter(CounterType.bytes) hits;
    bit<8> local = meta.near;

    table keys {
        key = {
            hdr.word.isValid(): exact;
            hdr.word.other: exact;
            hdr.stack[1].value[11:4]: ternary;
            hdr.stack[0].value & MASK: exact;
            hdr.either.left.value & 15: exact;
            meta.kind: exact;
            meta.near: exact;
            local: exact;
            sm.ingress_port: optional;
            meta.low + 1: exact @name("sum");
        }
        actions = { outside; renamed_outside; }
        counters = hits;
    }
    table spread {
        key = { meta.low: exact; }
        actions = { outside; }
        @name("profile") implementation = action_profile(8);
    }
    apply {
        keys.apply();
        spread.apply();
        first.apply(meta.low);
        unnamed.apply(meta.low);
        lifted.apply(meta.low);
        borrowing.apply(meta.low);
        owning.apply(meta.low);
        sized.apply(meta.low);
        Leaf.apply(hdr.word.value);
        .Rooted.apply(hdr.word.value);
    }
}

control Leave(inout headers_t hdr, inout meta_t meta, inout standard_metadata_t sm)(bit<16> to) {
    action set() { hdr.word.value = to; }
    table look { actions = { set; } default_action = set; }
    apply { look.apply(); }
}

control Unused(inout bit<16> value) {
    table look { key = { value: exact; } actions = { NoAction; } }
    apply { look.apply(); }
}

control Nothing(inout headers_t hdr, inout meta_t meta) { apply {} }
control Deparse(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr); } }

V1Switch(Parse(), Nothing(), Forward(), Leave(7), Nothing(), Deparse()) main;
