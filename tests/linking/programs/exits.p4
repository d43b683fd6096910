// `exit` and `return` at every depth, in ingress and egress. `trail` shows how far each packet got.
#include <core.p4>
#include <v1model.p4>

header order_t { bit<4> in_ingress; bit<4> in_egress; bit<6> spare; bit<2> port; bit<64> trail; }
struct headers_t { order_t order; }
struct metadata_t { bool hit; }

#define LEAVE_AT(n) if (at == n) exit
#define STEP(n) trail = trail * 3 + n

action leave(inout bit<64> trail) { STEP(1); exit; }
action leave_through(inout bit<64> trail, bit<64> added) { trail = trail + added; leave(trail); STEP(2); }

control Stage(inout bit<64> trail, in bit<4> at);

control Deepest(inout bit<64> trail, in bit<4> at) {
    apply { LEAVE_AT(1); STEP(2); if (at == 2) { return; } STEP(1); }
}
control Harmless(inout bit<64> trail, in bit<4> at) { apply { STEP(1); } }
control Through(inout bit<64> trail, in bit<4> at)(Stage inner) {
    apply { inner.apply(at = at, trail = trail); STEP(2); }
}

control Work(inout bit<64> trail, in bit<4> at, inout bool hit) {
    Through(Deepest()) deep;
    Through(Harmless()) shallow;
    action stop() { STEP(2); exit; }
    action go() { STEP(1); }
    action repeat() { for (bit<4> turn = 10; turn < 12; turn = turn + 1) { STEP(1); LEAVE_AT(turn); } }
    table plain {
        key = { at: exact; }
        actions = { leave(trail); leave_through(trail); go; }
        const entries = { 3: leave(trail); 4: leave_through(trail, 7); }
        default_action = go;
    }
    table in_condition { key = { at: exact; } actions = { stop; go; } const entries = { 5: stop; 6: go; } }
    table after_and { actions = { go; } default_action = go; }
    table in_switch { key = { at: exact; } actions = { stop; go; } const entries = { 7: stop; 8: go; } }
    table in_assignment { key = { at: exact; } actions = { stop; } const entries = { 9: stop; } }
    apply {
        deep.apply(trail, at);
        shallow.apply(trail, at);
        if (at != 0) plain.apply(); else STEP(1);
        if (in_condition.apply().hit && after_and.apply().miss) STEP(1); else STEP(2);
        switch (in_switch.apply().action_run) {
            stop: { STEP(1); }
            default: { STEP(2); }
        }
        hit = in_assignment.apply().hit;
        repeat();
        if (at == 12) leave(trail);
        STEP(2);
    }
}

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start { packet.extract(hdr.order); transition accept; }
}
control Route(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        if (!hdr.order.isValid() || hdr.order.spare == 63) { mark_to_drop(std); exit; }
        std.egress_spec = (bit<9>) hdr.order.port;
        Work.apply(hdr.order.trail, hdr.order.in_ingress, meta.hit);
        hdr.order.spare = 1;
    }
}
control Finish(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        if (meta.hit) { hdr.order.spare = 2; }
        if (hdr.order.in_egress == 13) { return; }
        Work.apply(hdr.order.trail, hdr.order.in_egress, meta.hit);
        hdr.order.spare = hdr.order.spare + 4;
    }
}
control Nothing(inout headers_t hdr, inout metadata_t meta) { apply { } }
control Deparse(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr); } }

V1Switch(Parse(), Nothing(), Route(), Finish(), Nothing(), Deparse()) main;
