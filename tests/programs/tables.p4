// Every match kind, priorities, constant entries, action profiles, selectors and value sets.
#include <core.p4>
#include <v1model.p4>

header keys_t { bit<8> a; bit<8> b; bit<7> pad; bit<9> odd; bit<72> wide; }
header maybe_t { bit<8> value; }
header found_t {
    bit<8> exact_;  bit<8> prefix; bit<8> odd;     bit<8> wide;   bit<8> ternary_; bit<8> range_;
    bit<8> fixed;   bit<8> masked; bit<8> profile; bit<8> group;  bit<8> run;      bit<8> colour;
    bit<8> fixed_odd; bit<8> sliced; bit<80> data;
}
struct headers_t { found_t found; keys_t keys; maybe_t maybe; }
struct metadata_t { bit<8> colour; }
struct pair_t { bit<8> a; bit<9> odd; }

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    // simple_switch_CLI can fill only a set whose width is one more than a multiple of 8.
    value_set<bit<9>>(4) singles;
    value_set<pair_t>(4) pairs;
    state start {
        packet.extract(hdr.keys);
        transition select(hdr.keys.b) { 1 .. 2: maybe; 0x80 &&& 0xc0: maybe; default: single; }
    }
    state single { transition select(hdr.keys.odd) { singles: maybe; default: pair; } }
    state pair { transition select(hdr.keys.a, hdr.keys.odd) { pairs: maybe; (_, 2): maybe; default: accept; } }
    state maybe { packet.extract(hdr.maybe); transition accept; }
}

control Route(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    direct_meter<bit<8>>(MeterType.packets) entry_meter;
    direct_counter(CounterType.packets_and_bytes) entry_counter;

    action put(inout bit<8> field, bit<8> value) { field = value; }
    action put_wide(bit<8> value, bit<80> data) { hdr.found.wide = value; hdr.found.data = data; }
    action by_profile(bit<8> value) { hdr.found.profile = value; }
    action by_group(bit<8> value) { hdr.found.group = value; }
    action first() { }
    action second() { }
    action measure() { entry_meter.read(meta.colour); }

    table exact_ {
        key = { hdr.keys.a: exact; hdr.maybe.isValid(): exact; hdr.maybe.value: exact; }
        actions = { put(hdr.found.exact_); }
        default_action = put(hdr.found.exact_, 0xee);
        counters = entry_counter;
    }
    table prefix { key = { hdr.keys.a: lpm; hdr.keys.b[0:0]: exact; } actions = { put(hdr.found.prefix); } }
    table odd { key = { hdr.keys.odd: lpm; } actions = { put(hdr.found.odd); } }
    table wide { key = { hdr.keys.wide: lpm; } actions = { put_wide; } }
    table ternary_ {
        key = { hdr.keys.a: ternary; hdr.keys.b: optional; hdr.keys.odd: lpm; }
        actions = { put(hdr.found.ternary_); }
    }
    table range_ { key = { hdr.keys.odd: range; hdr.keys.a: ternary; } actions = { put(hdr.found.range_); } }
    table fixed {
        key = { hdr.keys.a: ternary; hdr.keys.b: range; }
        actions = { put(hdr.found.fixed); }
        const entries = {
            (1 &&& 1, 0 .. 2): put(hdr.found.fixed, 1);
            (3, _): put(hdr.found.fixed, 2);
            (_, 2): put(hdr.found.fixed, 3);
        }
    }
    table fixed_odd {
        key = { hdr.keys.odd: lpm; }
        actions = { put(hdr.found.fixed_odd); }
        const entries = {
            0x100 &&& 0x100: put(hdr.found.fixed_odd, 1);
            2: put(hdr.found.fixed_odd, 2);
        }
    }
    table sliced {
        key = { hdr.maybe.value[2:1]: exact; }
        actions = { put(hdr.found.sliced); }
    }
    table masked { key = { hdr.keys.a & 0x06: exact @name("a"); } actions = { put(hdr.found.masked); } }
    table profile {
        key = { hdr.keys.b: exact; }
        actions = { by_profile; }
        @name("members") implementation = action_profile(8);
    }
    table group {
        key = { hdr.keys.b[0:0]: exact; hdr.keys.odd: selector; hdr.keys.a: selector; hdr.maybe.value: selector; }
        actions = { by_group; }
        @name("groups") implementation = action_selector(HashAlgorithm.crc16, 8, 14);
    }
    table run { key = { hdr.keys.a: exact; } actions = { first; second; NoAction; } default_action = second; }
    table metered { key = { hdr.keys.b: exact; } actions = { measure; NoAction; } meters = entry_meter; }

    apply {
        std.egress_spec = 1;
        if (!hdr.keys.isValid()) { return; }
        hdr.found.setValid();
        bool was_parsed = hdr.maybe.isValid();
        if (hdr.keys.pad[0:0] == 1) { hdr.maybe.setInvalid(); }
        if (was_parsed) { sliced.apply(); }
        if (exact_.apply().hit) { std.egress_spec = 2; }
        if (prefix.apply().miss) { hdr.found.prefix = 0xff; }
        odd.apply();
        wide.apply();
        ternary_.apply();
        range_.apply();
        fixed.apply();
        fixed_odd.apply();
        masked.apply();
        profile.apply();
        group.apply();
        switch (run.apply().action_run) {
            first: { hdr.found.run = 1; }
            second: { hdr.found.run = 2; }
            default: { hdr.found.run = 3; }
        }
        meta.colour = 9;
        metered.apply();
        hdr.found.colour = meta.colour;
    }
}

control Finish(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) { apply { } }
control Nothing(inout headers_t hdr, inout metadata_t meta) { apply { } }
control Deparse(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr); } }

V1Switch(Parse(), Nothing(), Route(), Finish(), Nothing(), Deparse()) main;
