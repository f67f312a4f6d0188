#include "dump/export/protobuf.h"

#include <stdlib.h>

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2,
};

void message_add_varint(struct message *message, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		VECTOR_PUSH(&message->bytes, (uint8_t)(number | 0x80));
	VECTOR_PUSH(&message->bytes, (uint8_t)number);
}

static void add_key(struct message *message, int field, enum wire_type type)
{
	message_add_varint(message, (uint64_t)field << 3 | type);
}

void message_add_number(struct message *message, int field, uint64_t number)
{
	add_key(message, field, WIRE_VARINT);
	message_add_varint(message, number);
}

void message_add_bytes(struct message *message, int field, const void *bytes, size_t count)
{
	add_key(message, field, WIRE_BYTES);
	message_add_varint(message, count);
	for (size_t i = 0; i < count; i++)
		VECTOR_PUSH(&message->bytes, ((const uint8_t *)bytes)[i]);
}

void message_add_part(struct message *message, int field, struct message *part)
{
	message_add_bytes(message, field, part->bytes.items, part->bytes.count);
	free(part->bytes.items);
	*part = (struct message){0};
}
