// Each switch takes a port off the front of the frame, with as many bytes more as the sender says.
#include <core.p4>
#include <v1model.p4>

header frame_t {
    bit<96> addresses;
    bit<16> ether_type;
}

header label_t {
    bit<5> port;
    bit<3> words;
    bit<56> unused;
}

header data_t {
    varbit<224> value;
}

struct headers_t {
    frame_t frame;
    label_t label;
    data_t data;
}

struct metadata_t {}

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start {
        packet.extract(hdr.frame);
        packet.extract(hdr.label);
        packet.extract(hdr.data, (bit<32>)hdr.label.words << 5);
        transition accept;
    }
}

control Route(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        std.egress_spec = (bit<9>)hdr.label.port;
        if (!hdr.data.isValid() || hdr.label.port == 0 || hdr.label.port > 3) {
            mark_to_drop(std);
        }
    }
}

control Nothing(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {}
}

control NoChecksum(inout headers_t hdr, inout metadata_t meta) {
    apply {}
}

control Deparse(packet_out packet, in headers_t hdr) {
    apply {
        packet.emit(hdr.frame);
    }
}

V1Switch(Parse(), NoChecksum(), Route(), Nothing(), NoChecksum(), Deparse()) main;
