// What a Tofino chip tells a program, and what the program tells the chip.
#include <core.p4>

#define PACK_VERSION(major, minor, patch) (((major) << 24) + ((minor) << 12) + (patch))
#define COMPILER_VERSION PACK_VERSION(__p4c_major__, __p4c_minor__, __p4c_patchlevel__)

// The bits of `parser_err`.
const bit<16> PARSER_ERROR_OK = 0;
const bit<16> PARSER_ERROR_NO_MATCH = 1 << 0;
const bit<16> PARSER_ERROR_PARTIAL_HDR = 1 << 1;
const bit<16> PARSER_ERROR_CTR_RANGE = 1 << 2;
const bit<16> PARSER_ERROR_TIMEOUT_USER = 1 << 3;
const bit<16> PARSER_ERROR_TIMEOUT_HW = 1 << 4;
const bit<16> PARSER_ERROR_SRC_EXT = 1 << 5;
const bit<16> PARSER_ERROR_PHV_OWNER = 1 << 7;
const bit<16> PARSER_ERROR_MULTIWRITE = 1 << 8;
const bit<16> PARSER_ERROR_ARAM_MBE = 1 << 10;
const bit<16> PARSER_ERROR_FCS = 1 << 11;
#ifdef _TOFINO2_P4_BASE_
const bit<16> PARSER_ERROR_CSUM_MBE = 1 << 12;
#else
const bit<16> PARSER_ERROR_DST_CONT = 1 << 6;
#endif
error { CounterRange, Timeout, PhvOwner, MultiWrite, IbufOverflow, IbufUnderflow }

// The headers that come before a frame.
header ingress_intrinsic_metadata_t {
    bit<1> resubmit_flag;  bit<1> _pad1;  bit<2> packet_version;
    bit<3> _pad2;  PortId_t ingress_port;
    bit<48> ingress_mac_tstamp;
}

header egress_intrinsic_metadata_t {
    bit<7> _pad0;  PortId_t egress_port;
    bit<5> _pad1;  bit<19> enq_qdepth;
    bit<6> _pad2;  bit<2> enq_congest_stat;
#ifdef _TOFINO2_P4_BASE_
    bit<32> enq_tstamp;
    bit<5> _pad3;  bit<19> deq_qdepth;
    bit<6> _pad4;  bit<2> deq_congest_stat;
    bit<8> app_pool_congest_stat;
    bit<32> deq_timedelta;
    bit<16> egress_rid;
    bit<7> _pad5;  bit<1> egress_rid_first;
    bit<(8 - QUEUE_ID_WIDTH)> _pad6;  QueueId_t egress_qid;
    bit<5> _pad7;  bit<3> egress_cos;
    bit<7> _pad8;  bit<1> deflection_flag;
    bit<16> pkt_length;
    bit<8> _pad9;
#else
    bit<14> _pad3;  bit<18> enq_tstamp;
    bit<5> _pad4;  bit<19> deq_qdepth;
    bit<6> _pad5;  bit<2> deq_congest_stat;
    bit<8> app_pool_congest_stat;
    bit<14> _pad6;  bit<18> deq_timedelta;
    bit<16> egress_rid;
    bit<7> _pad7;  bit<1> egress_rid_first;
    bit<(8 - QUEUE_ID_WIDTH)> _pad8;  QueueId_t egress_qid;
    bit<5> _pad9;  bit<3> egress_cos;
    bit<7> _pad10;  bit<1> deflection_flag;
    bit<16> pkt_length;
#endif
}

// From the parsers.
#define TPC_FROM_PARSER { bit<48> global_tstamp;  bit<32> global_ver;  bit<16> parser_err; }
struct ingress_intrinsic_metadata_from_parser_t TPC_FROM_PARSER
struct egress_intrinsic_metadata_from_parser_t TPC_FROM_PARSER
#undef TPC_FROM_PARSER

// For the traffic manager.
struct ingress_intrinsic_metadata_for_tm_t {
    PortId_t ucast_egress_port;  bit<1> bypass_egress;  bit<1> deflect_on_drop;
    bit<3> ingress_cos;  QueueId_t qid;
    bit<3> icos_for_copy_to_cpu;  bit<1> copy_to_cpu;
    bit<2> packet_color;
    bit<1> disable_ucast_cutthru;  bit<1> enable_mcast_cutthru;
    MulticastGroupId_t mcast_grp_a;  MulticastGroupId_t mcast_grp_b;
    bit<13> level1_mcast_hash;  bit<13> level2_mcast_hash;
    L1ExclusionId_t level1_exclusion_id;  L2ExclusionId_t level2_exclusion_id;
    bit<16> rid;
}

// For the deparsers. Tofino 2 lets a packet override its mirror session.
#ifdef _TOFINO2_P4_BASE_
#define TPC_OVERRIDES \
    bit<1> mirror_io_select;  bit<13> mirror_hash;  bit<3> mirror_ingress_cos; \
    bit<1> mirror_deflect_on_drop;  bit<1> mirror_multicast_ctrl; \
    PortId_t mirror_egress_port;  QueueId_t mirror_qid;  bit<8> mirror_coalesce_length; \
    bit<32> adv_flow_ctl;  bit<14> mtu_trunc_len;  bit<1> mtu_trunc_err_f;
#else
#define TPC_OVERRIDES
#endif

struct ingress_intrinsic_metadata_for_deparser_t {
    bit<3> drop_ctl;
    DigestType_t digest_type;  ResubmitType_t resubmit_type;  MirrorType_t mirror_type;
    TPC_OVERRIDES
#ifdef _TOFINO2_P4_BASE_
    bit<1> pktgen;  bit<14> pktgen_address;  bit<10> pktgen_length;
#endif
}

struct egress_intrinsic_metadata_for_deparser_t {
    bit<3> drop_ctl;
    MirrorType_t mirror_type;
    bit<1> coalesce_flush;  bit<7> coalesce_length;
    TPC_OVERRIDES
}
#undef TPC_OVERRIDES

struct egress_intrinsic_metadata_for_output_port_t {
    bit<1> capture_tstamp_on_tx;  bit<1> update_delay_on_tx;
}

header ptp_metadata_t { bit<8> udp_cksum_byte_offset;  bit<8> cf_byte_offset;  bit<48> updated_cf; }

// What the packet generator puts first.
#define TPC_BATCH bit<8> _pad2;  bit<16> batch_id;  bit<16> packet_id;
#ifdef _TOFINO2_P4_BASE_
#define TPC_APPLICATION bit<2> _pad1;  bit<2> pipe_id;  bit<4> app_id;
header pktgen_recirc_header_t { TPC_APPLICATION TPC_BATCH }
header pktgen_deparser_header_t { TPC_APPLICATION TPC_BATCH }
header pktgen_pfc_header_t { TPC_APPLICATION bit<40> _pad2; }
#else
#define TPC_APPLICATION bit<3> _pad1;  bit<2> pipe_id;  bit<3> app_id;
header pktgen_recirc_header_t { TPC_APPLICATION bit<24> key;  bit<16> packet_id; }
#endif
header pktgen_timer_header_t { TPC_APPLICATION TPC_BATCH }
header pktgen_port_down_header_t {
    TPC_APPLICATION bit<15> _pad2;  PortId_t port_num;  bit<16> packet_id;
}
#undef TPC_APPLICATION
#undef TPC_BATCH

#ifdef _TOFINO2_P4_BASE_
header ghost_intrinsic_metadata_t {
    bit<1> ping_pong;  bit<18> qlength;  bit<11> qid;  bit<2> pipe_id;
}
#endif
