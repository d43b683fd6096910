// Forwards IPv4 by a route's primary port, or by its backup while the primary's link is down.

#include <core.p4>
#include <v1model.p4>
#include "../common/ipv4.p4"

struct headers_t {
    ethernet_t ethernet;
    ipv4_t ipv4;
}

struct metadata_t {
    bit<9> primary;
    bit<9> backup;
}

parser RerouteParser(packet_in packet, out headers_t hdr, inout metadata_t meta,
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

control RerouteIngress(inout headers_t hdr, inout metadata_t meta,
                       inout standard_metadata_t standard_metadata) {
    // 1 for each port whose link has failed. Only the control plane writes it.
    register<bit<8>>(512) down;

    action drop() {
        mark_to_drop(standard_metadata);
    }

    // A backup of 0 is none.
    action route(bit<9> primary, bit<9> backup) {
        meta.primary = primary;
        meta.backup = backup;
        hdr.ipv4.ttl = hdr.ipv4.ttl - 1;
    }

    table routes {
        key = { hdr.ipv4.dst: lpm; }
        actions = { route; drop; }
        default_action = drop();
        size = 1024;
    }

    apply {
        if (!hdr.ipv4.isValid() || hdr.ipv4.ttl <= 1) {
            drop();
        } else {
            switch (routes.apply().action_run) {
                route: {
                    bit<8> is_down;
                    down.read(is_down, (bit<32>)meta.primary);
                    if (is_down == 0) {
                        standard_metadata.egress_spec = meta.primary;
                    } else if (meta.backup != 0) {
                        standard_metadata.egress_spec = meta.backup;
                    } else {
                        drop();
                    }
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

control RerouteDeparser(packet_out packet, in headers_t hdr) {
    apply {
        packet.emit(hdr.ethernet);
        packet.emit(hdr.ipv4);
    }
}

V1Switch(RerouteParser(), NoVerification(), RerouteIngress(), NoEgress(), UpdateChecksum(),
         RerouteDeparser()) main;
