// Forwards IPv4, and spreads each flow's bursts over two uplinks.

#include <core.p4>
#include <v1model.p4>
#include "../common/ipv4.p4"

struct headers_t {
    ethernet_t ethernet;
    ipv4_t ipv4;
}

struct metadata_t {
    bit<8> flow;
    // In microseconds.
    bit<32> now;
    bit<32> gap;
}

parser FlowletParser(packet_in packet, out headers_t hdr, inout metadata_t meta,
                     inout standard_metadata_t standard_metadata) {
    state start {
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.ether_type) {
            ETHERTYPE_IPV4: parse_ipv4;
            default: accept;
        }
    }

    state parse_ipv4 {
        packet.extract(hdr.ipv4);
        transition accept;
    }
}

control FlowletIngress(inout headers_t hdr, inout metadata_t meta,
                       inout standard_metadata_t standard_metadata) {
    register<bit<32>>(256) last_seen;
    // 3 or 4, or 0 for a flow that has sent nothing.
    register<bit<8>>(256) uplink;

    action drop() {
        mark_to_drop(standard_metadata);
    }

    action forward(bit<9> port) {
        standard_metadata.egress_spec = port;
        hdr.ipv4.ttl = hdr.ipv4.ttl - 1;
    }

    // A flow moves to the other uplink once it has paused for `gap`.
    action balance(bit<32> gap) {
        meta.gap = gap;
        meta.flow = hdr.ipv4.src[3:0] ++ hdr.ipv4.dst[3:0];
        hdr.ipv4.ttl = hdr.ipv4.ttl - 1;
    }

    table routes {
        key = { hdr.ipv4.dst: lpm; }
        actions = { forward; balance; drop; }
        default_action = drop();
        size = 1024;
    }

    apply {
        meta.now = (bit<32>)standard_metadata.ingress_global_timestamp;
        if (!hdr.ipv4.isValid() || hdr.ipv4.ttl <= 1) {
            drop();
        } else {
            switch (routes.apply().action_run) {
                balance: {
                    bit<32> seen;
                    bit<8> port;
                    last_seen.read(seen, (bit<32>)meta.flow);
                    last_seen.write((bit<32>)meta.flow, meta.now);
                    uplink.read(port, (bit<32>)meta.flow);
                    if (port == 0 || meta.now - seen >= meta.gap) {
                        port = port == 3 ? 8w4 : 8w3;
                    }
                    uplink.write((bit<32>)meta.flow, port);
                    standard_metadata.egress_spec = port == 4 ? 9w4 : 9w3;
                }
            }
        }
    }
}

control NoEgress(inout headers_t hdr, inout metadata_t meta,
                 inout standard_metadata_t standard_metadata) {
    apply { }
}

control NoVerification(inout headers_t hdr, inout metadata_t meta) {
    apply { }
}

control UpdateChecksum(inout headers_t hdr, inout metadata_t meta) {
    apply {
        update_checksum(hdr.ipv4.isValid(), IPV4_CHECKSUM_FIELDS(hdr.ipv4), hdr.ipv4.checksum,
                        HashAlgorithm.csum16);
    }
}

control FlowletDeparser(packet_out packet, in headers_t hdr) {
    apply {
        packet.emit(hdr.ethernet);
        packet.emit(hdr.ipv4);
    }
}

V1Switch(FlowletParser(), NoVerification(), FlowletIngress(), NoEgress(), UpdateChecksum(),
         FlowletDeparser()) main;
