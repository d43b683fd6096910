// Copy-in and copy-out, the order of evaluation, loops, and `return` and `exit` at every depth.
#include <core.p4>
#include <v1model.p4>

header data_t { bit<4> pad; bit<4> choice; bit<8> a; bit<8> b; bit<8> c; }
struct pair_t { bit<8> x; bit<8> y; }
struct headers_t { data_t data; data_t other; }
struct metadata_t { pair_t pair; }

parser Checked(inout bit<8> value) {
    state start { value = value + 1; verify(value[0:0] == 0, error.NoMatch); transition accept; }
}

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    Checked() alike;
    Checked() unlike;
    state start {
        packet.extract(hdr.data);
        transition select(hdr.data.pad) { 1: same; 2: different; default: accept; }
    }
    state same { alike.apply(hdr.data.a); alike.apply(hdr.data.a); transition accept; }
    state different { unlike.apply(hdr.data.a); unlike.apply(hdr.data.b); transition accept; }
}

bit<8> bump(inout bit<8> value) { value = value + 1; return value; }
bit<8> mix(in bit<8> first, inout bit<8> changed, in bit<8> last) {
    changed = changed + 0x10;
    if (first > last) { return first - last; }
    return first + last;
}
void both(inout bit<8> one, inout bit<8> two) { one = one + 1; two = two + 2; }
pair_t swapped(in pair_t pair) { return { pair.y, pair.x }; }

control Overlap(in bit<8> before, inout bit<8> value, in bool leave) {
    apply {
        value = value + 1;
        if (leave) { exit; }
        value = value + before;
    }
}

control Apart(inout bit<8> value, in bit<8> other) {
    apply {
        value = value + 1;
        if (other == 1) { exit; }
        value = value + other;
    }
}

control Replace(out data_t result, in bit<8> value) {
    apply {
        if (value == 0) { return; }
        result = { 0, 0, value, 1, 2 };
    }
}

control Route(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    action sees_caller(inout bit<8> value) { value = value + 1; hdr.data.c = hdr.data.a; }
    action halves(inout bit<4> high, out bit<4> low) { low = high; high = high + 1; }
    action repeat() {
        for (bit<8> i = 0; i < 5; i = i + 1) {
            if (i == hdr.data.a) { continue; }
            if (i == hdr.data.b) { break; }
            hdr.data.c = hdr.data.c * 3 + i;
        }
    }
    action stop(inout bit<8> value) { value = 0x77; exit; }
    action inner(inout bit<8> value) { value = 0x55; if (hdr.data.c == 1) { exit; } }
    action outer(inout bit<8> value) { value = 0x66; inner(hdr.data.b); }

    apply {
        if (!hdr.data.isValid()) { mark_to_drop(std); exit; }
        switch (hdr.data.choice) {
            0: { hdr.data.c = hdr.data.a + bump(hdr.data.a); }
            1: { hdr.data.c = mix(hdr.data.a, hdr.data.a, bump(hdr.data.b)); }
            2: { both(hdr.data.a, hdr.data.a); }
            3: { sees_caller(hdr.data.a); }
            4: { halves(hdr.data.a[7:4], hdr.data.b[3:0]); }
            5: { stop(hdr.data.a); }
            6: { outer(hdr.data.a); }
            7: { Overlap.apply(hdr.data.a, hdr.data.a, hdr.data.b == 1); }
            8: { Apart.apply(hdr.data.a, hdr.data.b); }
            9: { hdr.other = hdr.data; Replace.apply(hdr.data, hdr.other.a); }
            10: {
                meta.pair = { hdr.data.a, hdr.data.b };
                meta.pair = { meta.pair.y, meta.pair.x + 1 };
                meta.pair = swapped(meta.pair);
                hdr.data.c = meta.pair.x - meta.pair.y;
            }
            11: { if (hdr.data.a == 0 || bump(hdr.data.b) == 2 && bump(hdr.data.c) == 1) { hdr.data.a = 9; } }
            12: { hdr.data.c = hdr.data.a == 0 ? bump(hdr.data.b) : bump(hdr.data.a); }
            13: { repeat(); }
            14: { hdr.other = hdr.data; hdr.data = { 1, 2, hdr.other.b, hdr.other.c, hdr.other.a }; }
        }
        hdr.data.pad = 0xf;
    }
}

control Finish(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply { hdr.data.choice = (bit<4>) std.packet_length; }
}
control Nothing(inout headers_t hdr, inout metadata_t meta) { apply { } }
control Deparse(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr); } }

V1Switch(Parse(), Nothing(), Route(), Finish(), Nothing(), Deparse()) main;
