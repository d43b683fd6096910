// Forwards IPv4 along a route that the sender writes after the Ethernet header: one byte for each
// switch, holding the port to leave by. The top bit marks the last byte. Port 0 drops the packet.

#include <core.p4>
#include <v1model.p4>
#include "ipv4.p4"

const bit<16> ETHERTYPE_ROUTE = 0x1234;

header step_t {
    bit<1> is_last;
    bit<7> port;
}

struct headers_t {
    ethernet_t ethernet;
    step_t[16] route;
    ipv4_t ipv4;
    ports_t ports;
}

struct metadata_t { }

parser SourceParser(packet_in packet, out headers_t hdr, inout metadata_t meta,
                    inout standard_metadata_t standard_metadata) {
    state start {
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.ether_type) {
            ETHERTYPE_ROUTE: parse_step;
            default: accept;
        }
    }

    state parse_step {
        packet.extract(hdr.route.next);
        transition select(hdr.route.last.is_last) {
            1: parse_ipv4;
            default: parse_step;
        }
    }

    state parse_ipv4 {
        packet.extract(hdr.ipv4);
        transition select(hdr.ipv4.ihl, hdr.ipv4.fragment_offset, hdr.ipv4.protocol) {
            (5, 0, PROTOCOL_TCP): parse_ports;
            (5, 0, PROTOCOL_UDP): parse_ports;
            default: accept;
        }
    }

    state parse_ports {
        packet.extract(hdr.ports);
        transition accept;
    }
}

control SourceIngress(inout headers_t hdr, inout metadata_t meta,
                      inout standard_metadata_t standard_metadata) {
    apply {
        if (hdr.ipv4.isValid() && hdr.route[0].port != 0) {
            standard_metadata.egress_spec = (bit<9>) hdr.route[0].port;
            if (hdr.route[0].is_last == 1) {
                hdr.ethernet.ether_type = ETHERTYPE_IPV4;
            }
            hdr.route.pop_front(1);
            hdr.ipv4.ttl = hdr.ipv4.ttl - 1;
        } else {
            mark_to_drop(standard_metadata);
        }
    }
}

control SourceEgress(inout headers_t hdr, inout metadata_t meta,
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

control SourceDeparser(packet_out packet, in headers_t hdr) {
    apply {
        packet.emit(hdr.ethernet);
        packet.emit(hdr.route);
        packet.emit(hdr.ipv4);
        packet.emit(hdr.ports);
    }
}

V1Switch(SourceParser(), NoVerification(), SourceIngress(), SourceEgress(), UpdateChecksum(),
         SourceDeparser()) main;
