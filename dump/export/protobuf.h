/* Encodes protocol buffer messages. */
#ifndef QPROF_DUMP_PROTOBUF_H
#define QPROF_DUMP_PROTOBUF_H

#include "lib/common/memory.h"

#include <stdint.h>

/* All zeros is an empty message. */
struct message {
	VECTOR(uint8_t) bytes;
};

/* A number with no field, as in a packed list. */
void message_add_varint(struct message *message, uint64_t number);
void message_add_number(struct message *message, int field, uint64_t number);
void message_add_bytes(struct message *message, int field, const void *bytes, size_t count);

/* Adds a nested message or a packed list, and frees it. */
void message_add_part(struct message *message, int field, struct message *part);

#endif
