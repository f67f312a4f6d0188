# The source tarball, and the packages that are built from it.
RELEASE := qprof-$(VERSION)
PACKAGING := $(abspath $(BUILD))/packaging
PACKAGER ?= qprof's maintainers <qprof@example.invalid>
DISTRIBUTED := $(wildcard Makefile README* CHANGELOG* LICENSE* .clang-format .clang-tidy .ci bench \
	dedicated docs dump lib synch tests)

# Both kinds of package take their dependencies from the lists that the build itself uses.
fill_in = sed -e 's/@VERSION@/$(VERSION)/' -e "s|@PACKAGER@|$(PACKAGER)|" -e "s/@DATE@/$$(date -R)/" \
	-e 's/@RPM_LIBRARIES@/$(PACKAGES:%=pkgconfig(%))/' \
	-e 's/@DEBIAN_LIBRARIES@/$(call package_list,build)/'
package_list = $(shell sed 's/\#.*//' $(1:%=.ci/packages/%.txt) | xargs | tr ' ' ,)

dist:
	@mkdir -p $(PACKAGING)
	@$(fill_in) .ci/packaging/qprof.spec.in > $(PACKAGING)/qprof.spec
	tar -czf $(BUILD)/$(RELEASE).tar.gz --transform 's,^,$(RELEASE)/,S' --sort=name --owner=0 \
		--group=0 --exclude=__pycache__ --exclude=node_modules $(DISTRIBUTED) \
		-C $(PACKAGING) qprof.spec

# The package's own make must not inherit this one's settings.
on_its_own = env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL -u BUILD -u PREFIX -u DESTDIR

deb: dist
	@.ci/install-packages build deb
	rm -rf $(PACKAGING)/deb && mkdir $(PACKAGING)/deb
	tar -xzf $(BUILD)/$(RELEASE).tar.gz -C $(PACKAGING)/deb
	cp -R .ci/packaging/debian $(PACKAGING)/deb/$(RELEASE)
	@cd $(PACKAGING)/deb/$(RELEASE) && $(fill_in) -i debian/control debian/changelog
	cd $(PACKAGING)/deb/$(RELEASE) && \
		$(on_its_own) dpkg-buildpackage --build=binary --no-sign --jobs=$(JOBS)
	cp $(PACKAGING)/deb/qprof_*.deb $(BUILD)

rpm: dist
	rm -rf $(PACKAGING)/rpm
	$(on_its_own) rpmbuild -tb --define '_topdir $(PACKAGING)/rpm' \
		--define '_smp_mflags -j$(JOBS)' $(RPMBUILD_FLAGS) $(BUILD)/$(RELEASE).tar.gz
	cp $(PACKAGING)/rpm/RPMS/*/$(RELEASE)-*.rpm $(BUILD)

.PHONY: dist deb rpm
