#include "dump/compare/condition.h"

#include "dump/compare/compare.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum order {
	LESS = 1,
	EQUAL = 2,
	GREATER = 4,
};

/* `keys[row].inner_keys`, an operator and a number. The strings lie in `storage`. */
struct condition {
	char *storage;
	const char *keys;
	const char *row, *inner_keys; /* NULL without brackets */
	enum order accepted;
	double limit;
};

struct check {
	const char *text;
	struct condition condition;
	FILE *messages;
	struct problem *problem;
};

/* Read from the right, since a C++ name may contain an operator. Cuts the text before it. */
static bool parse_comparison(struct condition *condition)
{
	static const struct {
		const char *text;
		enum order accepted;
	} operators[] = {{"<=", LESS | EQUAL},   {">=", GREATER | EQUAL},
			 {"!=", LESS | GREATER}, {"==", EQUAL},
			 {"=", EQUAL},           {"<", LESS},
			 {">", GREATER}};
	char *after_row = strrchr(condition->storage, ']') ?: condition->storage;
	char *sign = after_row + strcspn(after_row, "<>=!");

	for (size_t i = 0; i < ARRAY_LENGTH(operators); i++) {
		if (strncmp(sign, operators[i].text, strlen(operators[i].text)) != 0)
			continue;
		char *number = sign + strlen(operators[i].text);
		char *end;

		condition->accepted = operators[i].accepted;
		condition->limit = strtod(number, &end);
		while (sign > condition->storage && sign[-1] == ' ')
			sign--;
		*sign = '\0';
		return end > number && !end[strspn(end, " ")] && isfinite(condition->limit);
	}
	return false;
}

/* Free `storage` whatever the result. */
static bool parse(struct condition *condition, const char *text)
{
	*condition = (struct condition){.storage = xstrdup(text + strspn(text, " "))};
	condition->keys = condition->storage;
	if (!parse_comparison(condition))
		return false;
	char *open = strchr(condition->storage, '[');
	char *close = strrchr(condition->storage, ']');

	if (!open && !close)
		return *condition->keys;
	if (!open || !close || close < open || (close[1] && close[1] != '.'))
		return false;
	condition->row = open + 1;
	condition->inner_keys = close + 1 + (close[1] == '.');
	*open = *close = '\0';
	return *condition->keys;
}

bool condition_is_valid(const char *text)
{
	struct condition condition;
	bool valid = parse(&condition, text);

	free(condition.storage);
	return valid;
}

/* Follows keys that are joined by dots. */
static const json_t *follow(const struct check *check, const json_t *value, const char *keys)
{
	for (const char *key = keys; value && *key;) {
		size_t length = strcspn(key, ".");

		value = member_at(value, key, length);
		key += length + (key[length] == '.');
	}
	if (!value)
		problem_set(check->problem,
			    "--fail-if %s: the report has no %s; --format json shows its keys",
			    check->text, keys);
	return value;
}

static bool test_value(const struct check *check, const json_t *value, const char *row_name)
{
	double number = json_number_value(value);

	if (json_is_array(value))
		number = (double)json_array_size(value);
	else if (json_is_boolean(value))
		number = json_is_true(value);
	else if (!json_is_number(value))
		return problem_set(check->problem, "--fail-if %s: the figure is %s", check->text,
				   json_is_null(value) ? "not known" : "not a number");
	double limit = check->condition.limit;
	enum order order = number == limit ? EQUAL : number < limit ? LESS : GREATER;

	if (!(order & check->condition.accepted))
		return false;
	fprintf(check->messages, "qprof-dump: failed, as %s: it is %g%s%s\n", check->text, number,
		*row_name ? " for " : "", row_name);
	return true;
}

/* What a row is called, of the keys that the reports' lists use. */
static const char *name_of(const json_t *row)
{
	static const char *const keys[] = {"name", "cause", "code", "profile"};

	for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
		if (*text_at(row, keys[i]))
			return text_at(row, keys[i]);
	return "";
}

static bool test_rows(const struct check *check, const json_t *rows, bool rows_optional)
{
	const char *wanted = check->condition.row;
	bool by_index = *wanted && !wanted[strspn(wanted, "0123456789")];
	bool by_name = *wanted && !by_index;
	bool found = false;
	bool known = false;
	bool holds = false;
	size_t index;
	json_t *row;

	if (!json_is_array(rows))
		return problem_set(check->problem, "--fail-if %s: %s is not a list", check->text,
				   check->condition.keys);
	json_array_foreach (rows, index, row) {
		if ((by_name && strcmp(wanted, name_of(row)) != 0) ||
		    (by_index && strtoull(wanted, NULL, 10) != index))
			continue;
		const json_t *value = follow(check, row, check->condition.inner_keys);

		found = true;
		known |= !json_is_null(value);
		if (value && !json_is_null(value))
			holds |= test_value(check, value, name_of(row));
	}
	if (found && !known)
		return test_value(check, json_null(), "");
	/* A finding is meant to be absent. */
	if (!found && by_name && !rows_optional && strcmp(check->condition.keys, "findings") != 0)
		problem_set(check->problem, "--fail-if %s: none of the %s is named %s", check->text,
			    check->condition.keys, wanted);
	return holds;
}

bool condition_holds(const char *text, const json_t *report, bool rows_optional, FILE *messages,
		     struct problem *problem)
{
	struct check check = {.text = text, .messages = messages, .problem = problem};
	bool holds = false;

	if (parse(&check.condition, text)) {
		const json_t *value = follow(&check, report, check.condition.keys);
		const char *why = text_at(report, say("%s_unknown", check.condition.keys).text);

		if (*why)
			problem_set(problem, "--fail-if %s: it cannot be judged: %s", text, why);
		else if (value)
			holds = check.condition.row ? test_rows(&check, value, rows_optional)
						    : test_value(&check, value, "");
	}
	free(check.condition.storage);
	return holds;
}
