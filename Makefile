# `make check` needs Go, git, golangci-lint 2 and shellcheck, and no root.
# `make dist` needs Go, git, tar, gzip and zip. It builds nfpm by itself.
VERSION ?= $(shell git describe --tags --match 'v[0-9]*' 2>/dev/null || echo v0.0.0-g$$(git rev-parse --short HEAD))
COMMIT := $(shell git rev-parse HEAD)
PLATFORMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64
NFPM ?= go run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
SHA256 := $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)
# These leave out what muster has no use for, and keep each binary under 40 MB. gRPC has an HTTP/2 of its own.
TAGS := grpcnotrace,nethttpomithttp2
# So does this. These packages mostly plan plays, and each inlined call there copies a whole step.
NOT_INLINED := $(addprefix plays/internal/,etcd/learner etcd/rebuild kubeadm openshift plain) \
	$(addprefix plays/internal/k0s/,join kine leave objects restart restore rollback upgrade) internal/plan internal/op
STAGE := dist/stage
export SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct)

.PHONY: dist shared check lint $(PLATFORMS)

dist: $(PLATFORMS)
	rm -r $(STAGE)
	cd dist && $(SHA256) muster* >checksums.txt

shared:
	rm -rf dist
	go run ./internal/manual $(STAGE)/shared
	gzip -9n $(STAGE)/shared/man/*.1
	cp -R README.md CHANGELOG.md LICENSE docs examples $(STAGE)/shared
	find $(STAGE)/shared -name '*.go' -delete
	chmod -R u=rwX,go=rX $(STAGE)

$(PLATFORMS): os = $(word 1,$(subst -, ,$@))
$(PLATFORMS): arch = $(word 2,$(subst -, ,$@))
$(PLATFORMS): name = muster-$(VERSION)-$@
$(PLATFORMS): shared
	cp -R $(STAGE)/shared $(STAGE)/$(name)
	CGO_ENABLED=0 GOOS=$(os) GOARCH=$(arch) go build -trimpath -tags $(TAGS) $(NOT_INLINED:%=-gcflags=muster/%=-l) \
		-ldflags '-s -w -X muster/internal/cli.release=$(VERSION) -X muster/internal/cli.revision=$(COMMIT)' -o $(STAGE)/$(name)/ ./cmd/muster
	cd $(STAGE) && $(if $(filter windows,$(os)),zip -qr ../$(name).zip,tar -czf ../$(name).tar.gz) $(name)
	$(if $(filter linux,$(os)),for format in deb rpm; do \
		ARCH=$(arch) VERSION=$(VERSION) BINARY=$(STAGE)/$(name)/muster \
			$(NFPM) package --config packaging/nfpm.yaml --packager $$format --target dist || exit; \
	done)

check: lint
	go test ./...

lint:
	! gofmt -l . | grep .
	git ls-files -z '*.sh' .ci | xargs -0 shellcheck
	golangci-lint run ./...
	go mod tidy -diff
	go build ./...
	go vet ./...
