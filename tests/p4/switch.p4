// Completes a program that declares `headers_t` and `Forward`.
parser Parse(packet_in packet, out headers_t hdr, inout meta_t meta, inout standard_metadata_t sm) {
    state start { transition accept; }
}
control Leave(inout headers_t hdr, inout meta_t meta, inout standard_metadata_t sm) { apply {} }
control Nothing(inout headers_t hdr, inout meta_t meta) { apply {} }
control Deparse(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr); } }
V1Switch(Parse(), Nothing(), Forward(), Leave(), Nothing(), Deparse()) main;
