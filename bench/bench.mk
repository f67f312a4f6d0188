demo:
	@.ci/install-packages build
	@+$(parallel_make) all
	@mkdir -p $(BUILD)/demo
	$(CC) -O2 -g -finstrument-functions bench/demo.c -o $(BUILD)/demo/demo -pthread \
		-L$(BUILD)/lib -Wl,-rpath,$(abspath $(BUILD))/lib -lqprof
	QPROF_OUTPUT=$(BUILD)/demo/profile.json $(BUILD)/demo/demo
	$(BUILD)/bin/qprof-dump $(BUILD)/demo/profile.json

accuracy:
	@.ci/install-packages build accuracy
	@+$(parallel_make) all
	@$(PYTHON) -B -m bench.accuracy --build $(BUILD) $(ARGS)

bench:
	@.ci/install-packages build bench
	@+$(parallel_make) all
	@$(PYTHON) -B -m bench.overhead --build $(BUILD) $(ARGS)

.PHONY: demo accuracy bench
