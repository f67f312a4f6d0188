# Runs the tests on other systems. Each is a root folder under SYSTEMS, made at its first use.
SYSTEMS ?= $(BUILD)/systems
system_root = $(abspath $(SYSTEMS))/$(1)/root
system_build = $(abspath $(SYSTEMS))/$(1)/build

SUITE_debian-11 := bullseye
SUITE_debian-13 := trixie
SUITE_debian-unstable := sid
SETTINGS_debian-11 := CC=clang
# Debian's and Fedora's flags for packages, together.
SETTINGS_debian-13 := LDFLAGS='-flto=auto -Wl,-z,relro,-z,now,--as-needed' \
	CFLAGS='-O2 -g -flto=auto -ffat-lto-objects -fexceptions -fno-omit-frame-pointer -fPIE \
	-fstack-protector-strong -fstack-clash-protection -fcf-protection -Werror=format-security \
	-Wp,-D_FORTIFY_SOURCE=3 -Wdate-time'

# The tests need Python 3.10.
NEWER_PYTHON = micromamba create --quiet --yes --override-channels -c conda-forge --always-copy \
	--prefix $(abspath $(@D))/root/opt/python --relocate-prefix /opt/python python=3.11 && \
	ln -sf /opt/python/bin/python3 $(@D)/root/usr/bin/python3

system-tools:
	@.ci/install-packages compilers systems

$(SYSTEMS)/debian-%/made: .ci/packages/build.txt | system-tools
	rm -rf $(@D) && mkdir -p $(@D)
	tests/systems/debian $(SUITE_debian-$*) $(@D)/root \
		--include=$(call package_list,build compilers)
	$(if $(filter 11,$*),$(NEWER_PYTHON))
	@touch $@

$(SYSTEMS)/newest/made: tests/systems/newest-compilers $(SYSTEMS)/debian-13/made
	rm -rf $(@D) && mkdir -p $(@D)
	cp -a $(call system_root,debian-13) $(@D)
	$< $(@D)/root
	@touch $@

$(SYSTEMS)/glibc-2.28/made: tests/systems/conda | system-tools
	rm -rf $(@D)
	$< $(@D)/root
	@touch $@

# That system has no clang, and the tests only read these.
clang-fixtures: $(filter $(FIXTURES)/clang%,$(COMPILED_FIXTURES))

X86_TESTS := $(addprefix test-on-,glibc-2.28 debian-11 debian-13 debian-unstable newest)
$(X86_TESTS): test-on-%: $(SYSTEMS)/%/made
	@mkdir -p $(call system_build,$*)
	@+$(if $(filter glibc-%,$*),$(parallel_make) BUILD=$(call system_build,$*) clang-fixtures)
	tests/systems/enter $(call system_root,$*) $(call system_build,$*) \
		make --keep-going run-tests BUILD=$(call system_build,$*) JOBS=$(JOBS) ONLY='$(ONLY)' \
		WERROR=$(WERROR) $(SETTINGS_$*)

# ---- AArch64. The guest is this machine's release of Debian, so that the compilers agree.

HOST_SUITE = $(shell sed -n 's/^VERSION_CODENAME=//p' /etc/os-release 2>/dev/null)
KERNEL ?= $(HOST_SUITE)
GUEST_TOOLS := bash,coreutils,dash,findutils,grep,gzip,libc-bin,mount,sed,tar,util-linux

aarch64-tools:
	@.ci/install-packages systems aarch64

$(SYSTEMS)/aarch64/made: .ci/packages/build.txt | aarch64-tools
	rm -rf $(@D) && mkdir -p $(@D)
	tests/systems/debian $(HOST_SUITE) $(@D)/root --variant=extract --arch=arm64 \
		--include=$(GUEST_TOOLS),$(call package_list,build compilers)
	@touch $@

$(SYSTEMS)/aarch64/configured: $(addprefix tests/systems/aarch64/,configure-root cross remote) \
		$(SYSTEMS)/aarch64/made
	$< $(@D)/root
	@touch $@

$(SYSTEMS)/kernel-%/initrd: $(addprefix tests/systems/aarch64/,init pack-initrd) | aarch64-tools
	test -d $(@D)/root || { rm -rf $(@D) && mkdir -p $(@D) && \
		tests/systems/debian $* $(@D)/partial --variant=extract --arch=arm64 \
		--include=linux-image-arm64,busybox-static && mv $(@D)/partial $(@D)/root; }
	tests/systems/aarch64/pack-initrd $(@D)/root > $@

# When it counts instructions, the QEMU of Debian 12 lets one CPU starve the other.
$(SYSTEMS)/emulator/made: | aarch64-tools
	rm -rf $(@D) && mkdir -p $(@D)
	tests/systems/debian trixie $(@D)/root --variant=extract --include=base-files,coreutils,qemu-system-arm
	@touch $@

AARCH64_BUILD = $(call system_build,aarch64)
test-on-aarch64: export CROSS_ROOT = $(call system_root,aarch64)
test-on-aarch64: $(SYSTEMS)/aarch64/configured $(SYSTEMS)/kernel-$(KERNEL)/initrd \
		$(SYSTEMS)/emulator/made
	@+PATH=$(CROSS_ROOT)/host-tools:$$PATH $(parallel_make) BUILD=$(AARCH64_BUILD) CC=gcc \
		CFLAGS='-O2 -g -mbranch-protection=standard' test-programs
	tests/systems/aarch64/boot $(abspath $(SYSTEMS) $(SYSTEMS)/kernel-$(KERNEL)) $(AARCH64_BUILD) \
		python3 -B tests/run.py --unit $(SELECTED_UNIT_TESTS:$(BUILD)/%=$(AARCH64_BUILD)/%) \
		--e2e $(ONLY)

# ---- Packages. Debian's rpm knows of no installed library, so the RPM's dependencies go unchecked.

install_from = tests/systems/installed $(1) $(HOST_SUITE) $(abspath $(SYSTEMS))/installed $(2) \
	$(call package_list,build)

test-packages:
	@.ci/install-packages build systems test-packages
	@+$(MAKE) --no-print-directory -j1 deb rpm RPMBUILD_FLAGS=--nodeps
	@$(call install_from,deb,$(BUILD)/qprof_$(VERSION)_*.deb)
	@$(call install_from,rpm,$(BUILD)/$(RELEASE)-*.rpm)
	@$(call install_from,tarball,$(BUILD)/$(RELEASE).tar.gz)
	@$(call install_from,git,.)

.PHONY: clang-fixtures test-packages system-tools aarch64-tools $(X86_TESTS) test-on-aarch64
