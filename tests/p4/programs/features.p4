// The less common parts of the language.
#define V1MODEL_VERSION 20200408
#include "v1model.p4"

header tag_t<T> { T value; }
typedef tag_t<bit<8>> byte_t;
struct headers_t { byte_t[3] tags; tag_t<bit<16>> wide; }
enum bit<8> Lists { kept = 1 }
struct meta_t { @field_list(Lists.kept, 2) bit<8> total; tuple<bit<8>, bool> pair; }

T larger<T>(in bool first, in T a, in T b) { return first ? a : b; }
bit<8> add(in bit<8> a, in bit<8> b = 1) { return a + b; }

control Scale(int factor, inout bit<8> value) {
    apply { if (value != factor) { value = value * factor; } }
}

control Forward(inout headers_t hdr, inout meta_t meta, inout standard_metadata_t sm) {
    register<bit<8>, bit<4>>(16) totals;
    action set(inout bit<8> target, bit<8> to) { target = to; }
    @pragma stage 2
    @doc("two
#if 0
          hidden
#endif
          lines")
    table ranked {
        key = { meta.total: ternary; hdr.wide.value: range; }
        actions = { set(meta.total); }
        entries = {
            priority = 5: (1 &&& 1, _): set(meta.total, 1);
            (2, 1 .. 9): set(meta.total, 2);
            priority = 9: (_, _): set(meta.total, 3);
        }
    }
    table fixed {
        key = { meta.total: ternary; }
        actions = { set(hdr.tags[0].value); }
        const entries = {
            1: set(hdr.tags[0].value, 1) @priority(7);
            2: set(hdr.tags[0].value, 2);
        }
    }
    apply {
        for (bit<8> i = 0; i < 3; i += 1) { meta.total |+|= add(b = i, a = 2); }
        meta.total >>= 1;
        hdr.wide = { value = larger(hdr.wide.isValid(), hdr.wide.value, 9) };
        hdr.tags[1] = (byte_t) {#};
        hdr.tags.push_front(1);
        Scale.apply(3, meta.total);
        totals.write(1, add(meta.total));
        switch (ranked.apply().action_run) { set: { exit; } default: {} }
        switch (meta.total) { 1: 2: { return; } }
        if (fixed.apply().miss) { mark_to_drop(sm); }
    }
}
#include "../switch.p4"
