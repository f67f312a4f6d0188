#include "dump/profile/document.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_NUMBERS (24U << 20)
#define MAX_TREE_BYTES ((size_t)640 << 20)
#define MALLOC_HEADER_BYTES 16
#define SAFE_DIGITS 18

struct scanner {
	const char *start, *at, *end;
	size_t numbers;
	struct problem *problem;
};

/* What jansson may still allocate for this document. */
static size_t tree_budget_bytes;

static void *allocate_within_budget(size_t bytes)
{
	if (bytes + MALLOC_HEADER_BYTES > tree_budget_bytes) {
		tree_budget_bytes = 0;
		return NULL;
	}
	tree_budget_bytes -= bytes + MALLOC_HEADER_BYTES;
	return malloc(bytes);
}

static bool syntax_error(struct scanner *scanner, const char *message)
{
	if (scanner->at >= scanner->end)
		return problem_set(scanner->problem, "truncated: the file ends in the middle");
	return problem_set(scanner->problem, "not a valid qprof profile: %s, at byte %td", message,
			   scanner->at - scanner->start);
}

static void skip_space(struct scanner *scanner)
{
	while (*scanner->at == ' ' || *scanner->at == '\n' || *scanner->at == '\t' ||
	       *scanner->at == '\r')
		scanner->at++;
}

static bool accept(struct scanner *scanner, char wanted)
{
	skip_space(scanner);
	if (*scanner->at != wanted)
		return false;
	scanner->at++;
	return true;
}

static bool expect(struct scanner *scanner, char wanted)
{
	char message[] = "'?' expected";

	message[1] = wanted;
	return accept(scanner, wanted) || syntax_error(scanner, message);
}

bool integer_from_real(double real, int64_t *integer)
{
	if (real != floor(real) || fabs(real) >= 0x1p63)
		return false;
	*integer = (int64_t)real;
	return true;
}

static bool scan_integer(struct scanner *scanner, int64_t *value)
{
	skip_space(scanner);
	bool negative = *scanner->at == '-';
	const char *digits = scanner->at + negative;
	const char *next = digits;

	for (*value = 0; *next >= '0' && *next <= '9' && next - digits < SAFE_DIGITS; next++)
		*value = *value * 10 + (*next - '0');
	if (next == digits) {
		scanner->at = next;
		return syntax_error(scanner, "number expected");
	}
	if (negative)
		*value = -*value;
	if (*next != ',' && (isalnum((unsigned char)*next) || *next == '.')) {
		char *end;

		if (!integer_from_real(strtod(scanner->at, &end), value))
			return syntax_error(scanner, "64-bit integer expected");
		next = end;
	}
	scanner->at = next;
	return true;
}

static bool count_number(struct scanner *scanner)
{
	if (++scanner->numbers > MAX_NUMBERS)
		return problem_set(scanner->problem, "too large: over %u numbers", MAX_NUMBERS);
	return true;
}

static bool scan_row(struct scanner *scanner, struct rows *rows)
{
	if (!expect(scanner, '['))
		return false;
	do {
		int64_t value;

		if (!scan_integer(scanner, &value) || !count_number(scanner))
			return false;
		VECTOR_PUSH(&rows->cells, value);
	} while (accept(scanner, ','));
	VECTOR_PUSH(&rows->ends, (uint32_t)rows->cells.count);
	return expect(scanner, ']');
}

static bool scan_rows(struct scanner *scanner, struct rows *rows)
{
	if (rows->present)
		return syntax_error(scanner, "duplicate table");
	rows->present = true;
	if (!expect(scanner, '['))
		return false;
	if (accept(scanner, ']'))
		return true;
	do {
		if (!scan_row(scanner, rows))
			return false;
	} while (accept(scanner, ','));
	return expect(scanner, ']');
}

static json_t *scan_value(struct scanner *scanner)
{
	json_error_t error = {0};
	json_t *value =
		json_loadb(scanner->at, (size_t)(scanner->end - scanner->at),
			   JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &error);

	scanner->at += error.position;
	if (!value && tree_budget_bytes == 0)
		problem_set(scanner->problem, "too large: its tables need over %zu MB",
			    MAX_TREE_BYTES >> 20);
	else if (!value)
		syntax_error(scanner, error.text);
	return value;
}

static struct rows *rows_for_key(struct document *document, const char *key)
{
	if (strcmp(key, "locations") == 0)
		return &document->locations;
	if (strcmp(key, "contexts") == 0)
		return &document->contexts;
	if (strcmp(key, "activities") == 0)
		return &document->activities;
	return strcmp(key, "snapshots") == 0 ? &document->snapshots : NULL;
}

/* A newer or foreign file may have anything under a table's key: its version must still be read. */
static void scan_table(struct scanner *scanner, struct rows *rows, struct problem *table_problem)
{
	struct scanner attempt = *scanner;

	attempt.problem = table_problem;
	if (scan_rows(&attempt, rows)) {
		scanner->at = attempt.at;
		scanner->numbers = attempt.numbers;
	} else if (attempt.at >= attempt.end || attempt.numbers > MAX_NUMBERS) {
		problem_set(scanner->problem, "%s", table_problem->text);
	} else {
		json_decref(scan_value(scanner));
	}
}

static bool scan_member(struct scanner *scanner, struct document *document)
{
	json_t *key = scan_value(scanner);

	if (!json_is_string(key))
		syntax_error(scanner, "key expected");
	else if (expect(scanner, ':')) {
		const char *name = json_string_value(key);
		struct rows *rows = rows_for_key(document, name);

		if (rows)
			scan_table(scanner, rows, &document->table_problem);
		else
			json_object_set_new(document->root, name, scan_value(scanner));
	}
	json_decref(key);
	return !scanner->problem->found;
}

static bool scan_document(struct scanner *scanner, struct document *document)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";

	if (strncmp(scanner->at, byte_order_mark, strlen(byte_order_mark)) == 0)
		scanner->at += strlen(byte_order_mark);
	if (scanner->at == scanner->end)
		return problem_set(scanner->problem, "the file is empty");
	if (!accept(scanner, '{'))
		return problem_set(scanner->problem, "not a qprof profile: not a JSON object");
	if (!accept(scanner, '}')) {
		do {
			if (!scan_member(scanner, document))
				return false;
		} while (accept(scanner, ','));
		if (!expect(scanner, '}'))
			return false;
	}
	skip_space(scanner);
	return scanner->at == scanner->end || syntax_error(scanner, "text after the end");
}

bool document_parse(struct document *document, const char *text, size_t length,
		    struct problem *problem)
{
	struct scanner scanner = {text, text, text + length, 0, problem};

	*document = (struct document){.root = json_object()};
	tree_budget_bytes = MAX_TREE_BYTES;
	json_set_alloc_funcs(allocate_within_budget, free);
	bool parsed = scan_document(&scanner, document);

	json_set_alloc_funcs(malloc, free);
	return parsed;
}

void document_free(struct document *document)
{
	struct rows *tables[] = {&document->locations, &document->contexts, &document->activities,
				 &document->snapshots};

	for (size_t i = 0; i < ARRAY_LENGTH(tables); i++) {
		free(tables[i]->cells.items);
		free(tables[i]->ends.items);
	}
	json_decref(document->root);
}
