// The Portable NIC Architecture, in the dialect of p4c-dpdk. Programs may pass arguments by name,
// so the names of parameters are part of it.
#ifndef __PNA_P4__
#define __PNA_P4__
#include <core.p4>

// Each kind of identifier has a type of its own, a second one for use in headers, and functions
// that convert between the two.
#define TPC_TYPES(name, bits, header_bits) \
    typedef bit<bits> name##Uint_t; \
    type name##Uint_t name##_t; \
    typedef bit<header_bits> name##InHeaderUint_t; \
    type name##InHeaderUint_t name##InHeader_t;
#define TPC_CONVERT(function, From, To) \
    To##_t function(in From##_t x) { return (To##_t) (To##Uint_t) (From##Uint_t) x; }
#define TPC_IDENTIFIER(name, bits, header_bits) \
    TPC_TYPES(name, bits, header_bits) \
    TPC_CONVERT(pna_##name##_header_to_int, name##InHeader, name) \
    TPC_CONVERT(pna_##name##_int_to_header, name, name##InHeader)
TPC_IDENTIFIER(PortId, 32, 32)
TPC_IDENTIFIER(InterfaceId, 32, 32)
TPC_IDENTIFIER(MulticastGroup, 32, 32)
TPC_IDENTIFIER(MulticastInstance, 16, 16)
TPC_IDENTIFIER(MirrorSessionId, 16, 16)
TPC_IDENTIFIER(ClassOfService, 8, 8)
TPC_IDENTIFIER(PacketLength, 16, 16)
TPC_IDENTIFIER(Timestamp, 64, 64)
TPC_IDENTIFIER(FlowId, 32, 32)
TPC_IDENTIFIER(ExpireTimeProfileId, 8, 8)
TPC_IDENTIFIER(PassNumber, 3, 8)
TPC_TYPES(MirrorSlotId, 8, 8)
TPC_TYPES(SecurityAssocId, 32, 32)
#undef TPC_IDENTIFIER
#undef TPC_CONVERT
#undef TPC_TYPES

typedef error ParserError_t;
const InterfaceId_t PNA_PORT_CPU = (InterfaceId_t) 0xfffffffd;
const MirrorSessionId_t PNA_MIRROR_SESSION_TO_CPU = (MirrorSessionId_t) 0;

match_kind { range, optional, selector }
enum PNA_Direction_t { NET_TO_HOST, HOST_TO_NET }
enum PNA_PacketPath_t {
    FROM_NET_PORT, FROM_NET_LOOPEDBACK, FROM_NET_RECIRCULATED,
    FROM_HOST, FROM_HOST_LOOPEDBACK, FROM_HOST_RECIRCULATED
}

// The pipeline.
struct pna_main_parser_input_metadata_t {
    PNA_Direction_t direction;  PassNumber_t pass;  bool loopedback;  PortId_t input_port;
}
struct pna_pre_input_metadata_t {
    PortId_t input_port;  ParserError_t parser_error;
    PNA_Direction_t direction;  PassNumber_t pass;  bool loopedback;
}
struct pna_pre_output_metadata_t {
    bool decrypt;  SecurityAssocId_t said;  bit<16> decrypt_start_offset;
}
struct pna_main_input_metadata_t {
    PNA_Direction_t direction;  PassNumber_t pass;  bool loopedback;  Timestamp_t timestamp;
    ParserError_t parser_error;  ClassOfService_t class_of_service;  PortId_t input_port;
}
struct pna_main_output_metadata_t { ClassOfService_t class_of_service; }

parser MainParserT<MH, MM>(
    packet_in pkt, out MH main_hdr, inout MM main_user_meta,
    in pna_main_parser_input_metadata_t istd);
control PreControlT<PH, PM>(
    in PH pre_hdr, inout PM pre_user_meta,
    in pna_pre_input_metadata_t istd, inout pna_pre_output_metadata_t ostd);
control MainControlT<MH, MM>(
    inout MH main_hdr, inout MM main_user_meta,
    in pna_main_input_metadata_t istd, inout pna_main_output_metadata_t ostd);
control MainDeparserT<MH, MM>(
    packet_out pkt, in MH main_hdr, in MM main_user_meta, in pna_main_output_metadata_t ostd);
package PNA_NIC<PH, PM, MH, MM>(
    MainParserT<MH, MM> main_parser, PreControlT<PH, PM> pre_control,
    MainControlT<MH, MM> main_control, MainDeparserT<MH, MM> main_deparser);

// Where a packet goes.
extern void send_to_port(PortId_t dest_port);
extern void drop_packet();
extern void recirculate();
extern void mirror_packet(MirrorSlotId_t mirror_slot_id, MirrorSessionId_t mirror_session_id);
extern T SelectByDirection<T>(in PNA_Direction_t direction, in T n2h_value, in T h2n_value);
extern Digest<T> { Digest(); void pack(in T data); }

// Arithmetic.
enum PNA_HashAlgorithm_t {
    IDENTITY, CRC32, CRC32_CUSTOM, CRC16, CRC16_CUSTOM, ONES_COMPLEMENT16, TOEPLITZ, TARGET_DEFAULT
}
extern Hash<O> {
    Hash(PNA_HashAlgorithm_t algo);
    O get_hash<D>(in D data);
    O get_hash<T, D>(in T base, in D data, in T max);
}
extern Checksum<W> {
    Checksum(PNA_HashAlgorithm_t hash);
    void clear();
    void update<T>(in T data);
    W get();
}
extern InternetChecksum {
    InternetChecksum();
    void clear();
    void add<T>(in T data);
    void subtract<T>(in T data);
    void set_state(in bit<16> checksum_state);
    bit<16> get_state();
    bit<16> get();
}
extern Random<T> { Random(T min, T max); T read(); }

// State. DPDK cannot tell a packet's length, so the program passes it.
enum PNA_CounterType_t { PACKETS, BYTES, PACKETS_AND_BYTES }
enum PNA_MeterType_t { PACKETS, BYTES }
enum PNA_MeterColor_t { RED, GREEN, YELLOW }
extern Register<T, S> {
    Register(bit<32> size);
    Register(bit<32> size, T initial_value);
    T read(in S index);
    void write(in S index, in T value);
}
extern Counter<W, S> {
    Counter(bit<32> n_counters, PNA_CounterType_t type);
    void count(in S index, @optional in bit<32> pkt_len);
}
extern DirectCounter<W> {
    DirectCounter(PNA_CounterType_t type);
    void count(@optional in bit<32> pkt_len);
}
extern Meter<S> {
    Meter(bit<32> n_meters, PNA_MeterType_t type);
    PNA_MeterColor_t execute(in S index, @optional in PNA_MeterColor_t color);
    PNA_MeterColor_t dpdk_execute(in S index, in bit<32> pkt_len);
    PNA_MeterColor_t dpdk_execute(in S index, in PNA_MeterColor_t color, in bit<32> pkt_len);
}
extern DirectMeter {
    DirectMeter(PNA_MeterType_t type);
    PNA_MeterColor_t execute(@optional in PNA_MeterColor_t color);
    PNA_MeterColor_t dpdk_execute(in bit<32> pkt_len);
    PNA_MeterColor_t dpdk_execute(in PNA_MeterColor_t color, in bit<32> pkt_len);
}

// Tables, and those that add their own entries.
enum PNA_IdleTimeout_t { NO_TIMEOUT, NOTIFY_CONTROL }
extern ActionProfile { ActionProfile(bit<32> size); }
extern ActionSelector {
    ActionSelector(PNA_HashAlgorithm_t algo, bit<32> size, bit<32> outputWidth);
}
extern bool add_entry<T>(
    string action_name, in T action_params, in ExpireTimeProfileId_t expire_time_profile_id);
extern void set_entry_expire_time(in ExpireTimeProfileId_t expire_time_profile_id);
extern void restart_expire_timer();
extern FlowId_t allocate_flow_id();

enum ipsec_status { IPSEC_SUCCESS, IPSEC_ERROR }
extern ipsec_accelerator {
    ipsec_accelerator();
    void enable();
    void disable();
    void set_sa_index<T>(in T sa_index);
    void set_ip_header_offset<T>(in T offset);
    bool from_ipsec(out ipsec_status status);
}

#endif
