// Hashes, checksums, registers, counters and meters.
#include <core.p4>
#include <v1model.p4>

header data_t { bit<3> small; bit<5> index; bit<8> size; bit<72> wide; bit<16> sum; }
header maybe_t { bit<8> value; bit<16> sum; }
header option_t { varbit<32> data; }
header result_t {
    bit<32> crc32_; bit<32> custom32; bit<16> crc16_; bit<16> custom16; bit<64> identity_;
    bit<16> csum;   bit<16> xor_;     bit<8> ranged;  bit<8> failed;    bit<8> colour;
    bit<8> narrow;  bit<72> previous; bit<16> payload_sum;
}
struct headers_t { result_t result; data_t data; maybe_t maybe; option_t option; }
struct metadata_t { }

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start {
        packet.extract(hdr.data);
        transition select(hdr.data.size[0:0]) { 1: maybe; default: accept; }
    }
    state maybe {
        packet.extract(hdr.maybe);
        packet.extract(hdr.option, (bit<32>) hdr.maybe.value[1:0] * 8);
        transition accept;
    }
}

control Verify(inout headers_t hdr, inout metadata_t meta) {
    apply {
        verify_checksum(true, { hdr.data.size }, hdr.maybe.sum, HashAlgorithm.identity);
        verify_checksum_with_payload(hdr.data.index == 1, { hdr.data.wide }, hdr.data.sum, HashAlgorithm.csum16);
    }
}

control Route(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    register<bit<72>>(4) history;
    register<int<8>>(2) total;
    counter(4, CounterType.packets_and_bytes) seen;
    meter(4, MeterType.packets) limit;

    apply {
        if (!hdr.data.isValid()) { mark_to_drop(std); return; }
        hdr.result.setValid();
        if (!hdr.maybe.isValid()) { hdr.maybe = { 0, 0 }; }
        if (hdr.data.index[4:4] == 1) { hdr.maybe.setInvalid(); }
        hash(hdr.result.crc32_, HashAlgorithm.crc32, 32w0, { hdr.data.wide, hdr.data.small }, 33w0x100000000);
        hash(hdr.result.custom32, HashAlgorithm.crc32_custom, 32w0, { hdr.data.size, 4w5 }, 33w0x100000000);
        hash(hdr.result.crc16_, HashAlgorithm.crc16, 16w0, { hdr.maybe.value, hdr.data.index }, 32w65536);
        hash(hdr.result.custom16, HashAlgorithm.crc16_custom, 16w0, { hdr.data.size + 1 }, 32w65536);
        hash(hdr.result.identity_, HashAlgorithm.identity, 64w0, { hdr.data.small, hdr.data.wide }, ~64w0);
        hash(hdr.result.csum, HashAlgorithm.csum16, 16w0, { hdr.data.wide }, 32w65536);
        hash(hdr.result.xor_, HashAlgorithm.xor16, 16w0, { hdr.data.wide, hdr.data.index }, 32w65536);
        hash(hdr.result.ranged, HashAlgorithm.crc16, 8w250, { hdr.data.wide }, hdr.data.size);
        hdr.result.failed = (bit<8>) std.checksum_error;

        bit<32> index = (bit<32>) hdr.data.index[2:0];
        history.read(hdr.result.previous, index);
        history.write(index, hdr.data.wide);
        int<8> sum;
        total.read(sum, 1);
        total.write(1, sum - (int<8>) hdr.data.size);
        hdr.result.narrow = (bit<8>) sum;
        seen.count(index);
        limit.execute_meter(index, hdr.result.colour);
        if (hdr.data.small == 7) { truncate(60); }
    }
}

control Finish(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) { apply { } }

control Update(inout headers_t hdr, inout metadata_t meta) {
    apply {
        update_checksum(hdr.maybe.isValid(), { hdr.maybe.value, hdr.option.data }, hdr.maybe.sum, HashAlgorithm.crc16);
        update_checksum(true, { hdr.data.wide, hdr.maybe.sum, 8w1 }, hdr.data.sum, HashAlgorithm.csum16);
        update_checksum_with_payload(true, { hdr.data.size }, hdr.result.payload_sum, HashAlgorithm.csum16);
    }
}

control Deparse(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr); } }

V1Switch(Parse(), Verify(), Route(), Finish(), Update(), Deparse()) main;
