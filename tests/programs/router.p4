// An IPv4 router with an access list and equal-cost paths. The benchmark runs it too.
#include <core.p4>
#include <v1model.p4>

header ethernet_t { bit<48> destination; bit<48> source; bit<16> ether_type; }
header ipv4_t {
    bit<4> version; bit<4> ihl;      bit<8> tos;       bit<16> length;
    bit<16> id;     bit<3> flags;    bit<13> fragment;
    bit<8> ttl;     bit<8> protocol; bit<16> checksum;
    bit<32> source; bit<32> destination;
}
header ports_t { bit<16> source; bit<16> destination; }
struct headers_t { ethernet_t ethernet; ipv4_t ipv4; ports_t ports; }
struct metadata_t { bit<16> next_hop; bit<32> ports; }

#define IPV4_FIELDS { hdr.ipv4.version, hdr.ipv4.ihl, hdr.ipv4.tos, hdr.ipv4.length, hdr.ipv4.id, \
    hdr.ipv4.flags, hdr.ipv4.fragment, hdr.ipv4.ttl, hdr.ipv4.protocol, hdr.ipv4.source, hdr.ipv4.destination }

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start {
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.ether_type) { 0x0800: ipv4; default: accept; }
    }
    state ipv4 {
        packet.extract(hdr.ipv4);
        transition select(hdr.ipv4.protocol) { 6: ports; 17: ports; default: accept; }
    }
    state ports {
        packet.extract(hdr.ports);
        meta.ports = hdr.ports.source ++ hdr.ports.destination;
        transition accept;
    }
}

control Verify(inout headers_t hdr, inout metadata_t meta) { apply { } }

control Route(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    action drop() { mark_to_drop(std); exit; }
    action spread(bit<16> first, bit<16> count) {
        hash(meta.next_hop, HashAlgorithm.crc16, first, { hdr.ipv4.source, hdr.ipv4.destination, meta.ports }, count);
    }
    action forward(bit<48> mac, bit<9> port) {
        hdr.ethernet.source = hdr.ethernet.destination;
        hdr.ethernet.destination = mac;
        hdr.ipv4.ttl = hdr.ipv4.ttl - 1;
        std.egress_spec = port;
    }

    table access {
        key = { hdr.ipv4.source: ternary; hdr.ports.destination: ternary; }
        actions = { drop; NoAction; }
    }
    table routes {
        key = { hdr.ipv4.destination: lpm; }
        actions = { spread; drop; }
        default_action = drop;
        size = 1 << 20;
    }
    table next_hops { key = { meta.next_hop: exact; } actions = { forward; drop; } default_action = drop; }

    apply {
        if (!hdr.ipv4.isValid() || hdr.ipv4.ttl <= 1) { drop(); }
        access.apply();
        routes.apply();
        next_hops.apply();
    }
}

control Finish(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    counter(512, CounterType.packets_and_bytes) sent;
    apply { sent.count((bit<32>) std.egress_port); }
}

control Update(inout headers_t hdr, inout metadata_t meta) {
    apply { update_checksum(hdr.ipv4.isValid(), IPV4_FIELDS, hdr.ipv4.checksum, HashAlgorithm.csum16); }
}

control Deparse(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr); } }

V1Switch(Parse(), Verify(), Route(), Finish(), Update(), Deparse()) main;
