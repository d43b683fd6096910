#include <v1model.p4>
struct headers_t { bit<8> loose; }
struct meta_t {}
parser Parse(packet_in packet, out headers_t hdr, inout meta_t meta, inout standard_metadata_t sm) {
    state start { packet.extract(hdr); transition accept; }
}
control Verify(in headers_t hdr, inout meta_t meta) { apply {} }
control Forward(inout headers_t hdr, inout meta_t meta) { apply {} }
control Deparse(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr); } }
V1Switch(Parse(), Verify(), Forward(), Parse(), Forward(), Deparse()) main;
