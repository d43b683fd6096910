// Forwards by the last byte of the destination MAC, through one object of each kind that a step can change.

#include <core.p4>
#include <v1model.p4>

header ethernet_t { bit<40> vendor; bit<8> dst; bit<48> src; bit<16> ether_type; }
struct headers_t { ethernet_t ethernet; }
struct metadata_t { bit<1> is_blocked; }

parser P(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    value_set<bit<16>>(4) blocked;
    state start {
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.ether_type) { blocked: block; default: accept; }
    }
    state block { meta.is_blocked = 1; transition accept; }
}

control I(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    // With 1, the switch lets one more packet through. With 2, none.
    register<bit<8>>(1) gate;
    action_selector(HashAlgorithm.identity, 16, 16) uplinks;
    action forward(bit<9> port) { std.egress_spec = port; }
    action flood(bit<16> group) { std.mcast_grp = group; }
    action mirror(bit<32> session) { clone(CloneType.I2E, session); }
    table spread {
        key = { hdr.ethernet.dst: exact; hdr.ethernet.ether_type: selector; }
        actions = { forward; }
        implementation = uplinks;
    }
    table direct {
        key = { hdr.ethernet.dst: exact; }
        actions = { forward; flood; mirror; NoAction; }
    }
    apply {
        bit<8> state;
        gate.read(state, 0);
        gate.write(0, state == 1 ? 2 : state);
        mark_to_drop(std);
        if (state != 2 && meta.is_blocked == 0) {
            direct.apply();
            spread.apply();
        }
    }
}

control E(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) { apply { } }
control C(inout headers_t hdr, inout metadata_t meta) { apply { } }
control D(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr.ethernet); } }

V1Switch(P(), C(), I(), E(), C(), D()) main;
