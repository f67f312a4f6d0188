SERVERS := $(abspath $(BUILD))/servers
accuracy bench harmless: export PATH := $(PATH):$(SERVERS)/usr/bin

demo:
	@.ci/install-packages build
	@+$(parallel_make) all
	@mkdir -p $(BUILD)/demo
	$(CC) -O2 -g -finstrument-functions bench/demo.c -o $(BUILD)/demo/demo -pthread \
		-L$(BUILD)/lib -Wl,-rpath,$(abspath $(BUILD))/lib -lqprof
	QPROF_OUTPUT=$(BUILD)/demo/profile.json $(BUILD)/demo/demo
	$(BUILD)/bin/qprof-dump $(BUILD)/demo/profile.json

accuracy:
	@.ci/install-packages build accuracy memcached
	@.ci/unpack-servers $(SERVERS) memcached
	@+$(parallel_make) all
	@$(PYTHON) -B -m bench.accuracy --build $(BUILD) $(ARGS)

accuracy-many:
	@.ci/install-packages build many
	@+$(parallel_make) all
	@$(PYTHON) -B -m bench.many --build $(BUILD) $(ARGS)

bench:
	@.ci/install-packages build bench memcached
	@.ci/unpack-servers $(SERVERS) memcached
	@+$(parallel_make) all
	@$(PYTHON) -B -m bench.overhead --build $(BUILD) $(ARGS)

harmless:
	@.ci/install-packages build harmless-quick harmless
	@.ci/unpack-servers $(SERVERS) redis-server redis-tools
	@+$(parallel_make) all
	@$(PYTHON) -B -m bench.harmless --build $(BUILD) $(ARGS)

harmless-quick:
	@.ci/install-packages build harmless-quick
	@+$(parallel_make) all
	@$(PYTHON) -B -m bench.harmless --build $(BUILD) --quick --repeats 5 $(ARGS)

.PHONY: demo accuracy accuracy-many bench harmless harmless-quick
