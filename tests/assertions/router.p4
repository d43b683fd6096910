// A router with a place for an assertion wherever one may stand. The tests fill them in.
#include <core.p4>
#include <v1model.p4>

#define LOWEST_TTL 1
#define HOST(n) (0x0a000000 + n)
const bit<32> H22 = 0x0a000202;
const bit<32> H32 = 0x0a000302;

header ethernet_t { bit<48> dst; bit<48> src; bit<16> type; }
header vlan_t { bit<4> flags; bit<12> id; bit<16> type; }
header ipv4_t {
    bit<8> version; bit<7> tos; bit<1> urgent; bit<16> length; bit<32> fragment;
    bit<8> ttl; bit<8> protocol; bit<16> checksum; bit<32> srcAddr; bit<32> dstAddr;
}
struct headers_t { ethernet_t ethernet; vlan_t[2] vlans; ipv4_t ipv4; }
/*TYPE*/ struct metadata_t { bit<8> seen; }

/*PARSER*/ parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start {
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.type) { 0x8100: vlan; 0x0800: ipv4; default: accept; }
    }
    state vlan {
        packet.extract(hdr.vlans.next);
        /*VLAN*/
        transition select(hdr.vlans.last.type) { 0x8100: vlan; 0x0800: ipv4; default: accept; }
    }
    /*STATE*/ state ipv4 { packet.extract(hdr.ipv4); transition accept; }
}

control Age(inout ipv4_t ip) {
    apply { /*INNER*/ ip.ttl = ip.ttl - 1; }
}

/*CONTROL*/ control In(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    register<bit<8>>(256) visits;
    action drop() { mark_to_drop(std); }
    /*ACTION*/ action forward(bit<9> port) { std.egress_spec = port; }
    /*TABLE*/ table routes {
        key = { hdr.ipv4.dstAddr: lpm; }
        actions = { forward; drop; }
        const default_action = drop;
    }
    apply {
        /*TOP*/
        if (!hdr.ipv4.isValid() || hdr.ipv4.ttl <= LOWEST_TTL) { drop(); return; }
        visits.read(meta.seen, (bit<32>) hdr.ipv4.protocol);
        hdr.vlans[0].setInvalid();
        hdr.vlans[1].setInvalid();
        switch (routes.apply().action_run) {
            forward: /*CASE*/ { Age.apply(hdr.ipv4); }
        }
        /*END*/
    }
}

control Out(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) { apply { /*EGRESS*/ } }
control None(inout headers_t hdr, inout metadata_t meta) { apply {} }
control Deparse(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr); } }

V1Switch(Parse(), None(), In(), Out(), None(), Deparse()) main;
