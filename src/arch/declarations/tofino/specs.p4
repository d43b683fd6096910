// The widths of a Tofino chip's identifiers.
#include <core.p4>

#ifdef _TOFINO2_P4_SPECS_
#define QUEUE_ID_WIDTH 7
#define MIRROR_TYPE_WIDTH 4
#define MIRROR_ID_WIDTH 8
const bit<32> PORT_METADATA_SIZE = 192;
typedef bit<4> CloneId_t;
#else
#define QUEUE_ID_WIDTH 5
#define MIRROR_TYPE_WIDTH 3
#define MIRROR_ID_WIDTH 10
const bit<32> PORT_METADATA_SIZE = 64;
#endif
typedef bit<QUEUE_ID_WIDTH> QueueId_t;
typedef bit<MIRROR_TYPE_WIDTH> MirrorType_t;
typedef bit<MIRROR_ID_WIDTH> MirrorId_t;

// The same on both chips.
#define PORT_ID_WIDTH 9
#define MULTICAST_GROUP_ID_WIDTH 16
#define REPLICATION_ID_WIDTH 16
#define L1_EXCLUSION_ID_WIDTH 16
#define L2_EXCLUSION_ID_WIDTH 9
#define RESUBMIT_TYPE_WIDTH 3
#define DIGEST_TYPE_WIDTH 3
typedef bit<9> PortId_t;
typedef bit<16> MulticastGroupId_t;
typedef bit<16> ReplicationId_t;
typedef bit<16> L1ExclusionId_t;
typedef bit<9> L2ExclusionId_t;
typedef bit<3> ResubmitType_t;
typedef bit<3> DigestType_t;
typedef error ParserError_t;

// A port's number starts with that of its pipe.
#define DEVPORT_PIPE(number) (number)[8:7]
#define DEVPORT_PORT(number) (number)[6:0]
#define DEVPORT_PIPE_MASK 0x180
#define DEVPORT_PORT_MASK 0x7f
