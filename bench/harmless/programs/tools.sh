#!/bin/bash
# Usage: tools.sh FUNCTION TEXT_FILE
# Everyday jobs of several processes. They write only in the current directory.
# shellcheck disable=SC2317 # the last line calls them
set -euo pipefail
export LC_ALL=C
text=$2

pipeline() {
	head -c 500000 "$text" | tr ' ' '\n' | sort | uniq -c | awk '$1 > 3 { print $2 }' | gzip | cksum
	# The writer must end by SIGPIPE.
	yes | head -n 1 || echo "${PIPESTATUS[@]}"
}

build() {
	for part in a b c; do
		seq 15 | sed "s/.*/int $part&(int n) { return n < 2 ? n : $part&(n - 1) * & % n; }/" >$part.c
	done
	printf '#include <stdio.h>\nint a7(int);\nint main(void) { printf("%%d", a7(5)); }\n' >main.c
	printf 'CFLAGS = -O2\nmain: main.o a.o b.o c.o\n' >Makefile
	env -u MAKEFLAGS -u MAKELEVEL make -s -j3 CC=gcc
	cksum main
	./main
}

repository() {
	# Within a git hook, these would name the caller's repository.
	# shellcheck disable=SC2046 # a list of words
	unset $(git rev-parse --local-env-vars)
	export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
	export GIT_{AUTHOR,COMMITTER}_{NAME=A,EMAIL=a@example.org,DATE=2020-01-01T00:00:00Z}
	git init -q -b main work
	cd work
	head -c 600000 "$text" | split -l 400
	git add .
	git commit -q -m first
	sed -i 's/ee/E/' x*
	git commit -q -a -m second
	git -c pack.threads=3 -c core.fsync=none repack -q -a -d
	git grep --threads=3 -c 'e.*t.*a' | cksum
	git fsck
	git log --format=%H --shortstat
}

database() {
	sqlite3 -init /dev/null words.db <<-SQL
		PRAGMA journal_mode = WAL;
		PRAGMA synchronous = OFF;
		PRAGMA threads = 3;
		PRAGMA cache_size = 50;
		CREATE TABLE lines(line);
		.import "$text" lines
		CREATE INDEX by_line ON lines(line);
		SELECT count(DISTINCT line), max(line) FROM lines;
		PRAGMA integrity_check;
	SQL
}

# The server has no port, only a socket in this directory.
server() {
	redis-server --port 0 --unixsocket socket --save '' --io-threads 2 --logfile log &
	local server=$!
	until [ "$(redis-cli -s socket ping 2>&1)" = PONG ]; do
		kill -0 $server
		sleep 0.01
	done
	redis-benchmark -s socket -n 20000 -c 8 -P 10 incr counter >/dev/null
	redis-cli -s socket get counter
	redis-cli -s socket bgsave
	until [[ $(redis-cli -s socket info persistence) == *rdb_bgsave_in_progress:0* ]]; do
		sleep 0.01
	done
	redis-cli -s socket info persistence | grep rdb_last_bgsave_status
	kill -TERM $server
	wait $server
}

"$1"
