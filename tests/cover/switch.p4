// A router with a checksum test, an access list, entries of its own, a hash and a register.

#include <core.p4>
#include <v1model.p4>
#include "ipv4.p4"

struct headers_t { ethernet_t ethernet; ipv4_t ipv4; ports_t ports; }
struct metadata_t { }

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start {
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.ether_type) { ETHERTYPE_IPV4: ipv4; default: accept; }
    }
    state ipv4 {
        packet.extract(hdr.ipv4);
        packet.extract(hdr.ports);
        transition accept;
    }
}

control Verify(inout headers_t hdr, inout metadata_t meta) {
    apply {
        verify_checksum(hdr.ipv4.isValid(), IPV4_CHECKSUM_FIELDS(hdr.ipv4), hdr.ipv4.checksum, HashAlgorithm.csum16);
    }
}

control Route(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    register<bit<1>>(1) is_shut;

    action drop() { mark_to_drop(std); }
    action forward(bit<9> port) { std.egress_spec = port; }
    action flood(bit<16> group) { std.mcast_grp = group; }
    action spread() { hash(std.egress_spec, HashAlgorithm.crc16, 9w2, { hdr.ports.src }, 9w2); }
    action gate(bit<9> port) {
        bit<1> shut;
        is_shut.read(shut, 0);
        std.egress_spec = shut == 1 ? 511 : port;
        // Only a register that packets write has an unknown value.
        is_shut.write(0, shut);
    }

    table routes {
        key = { hdr.ipv4.dst: lpm; }
        actions = { forward; flood; spread; gate; drop; }
        default_action = drop();
    }
    table acl {
        key = { hdr.ports.dst: ternary; }
        actions = { drop; NoAction; }
    }
    table banned {
        key = { hdr.ipv4.protocol: exact; }
        actions = { drop; }
        const entries = { 41: drop(); 47: drop(); }
    }

    apply {
        if (hdr.ports.isValid() && std.checksum_error == 0) {
            routes.apply();
            acl.apply();
            banned.apply();
        } else {
            drop();
        }
    }
}

control Leave(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) { apply { } }
control Update(inout headers_t hdr, inout metadata_t meta) { apply { } }
control Deparse(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr); } }

V1Switch(Parse(), Verify(), Route(), Leave(), Update(), Deparse()) main;
