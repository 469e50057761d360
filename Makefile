.PHONY: fleet tryton build suite demo test test-slow test-race test-apps test-clients test-faults campaign fuzz lint bench release try-install need-go need-chromium

# One setting for the binary, the tests and the linter, so that they share a build cache.
export CGO_ENABLED = 0

build: need-go
	go build -trimpath -o bin/belay ./cmd/belay

demo: build need-chromium
	bin/belay demo

# The packages that would take make test past five minutes on two cores.
SLOW = belay/e2e/agents belay/e2e/limits belay/e2e/queue

test: need-go need-chromium
	go test -timeout 20m $(filter-out $(SLOW),$(shell go list ./...))

test-slow: need-go need-chromium
	go test -timeout 20m $(SLOW)

# The end-to-end tests with the most going on at once, and belay built with the race detector, which needs a C compiler.
# SQLite is translated C, whose pointer arithmetic the detector's pointer check would refuse.
RACE = go test -race -gcflags='modernc.org/...=-d=checkptr=0' -timeout 20m
RACE_TESTS = FramesAndWorkers|ApprovalCovers|FreezeStops|TestLedger|Racing|LostReply|ThroughAServer$$|TakesOver|Cancels|TenFirst|KeyedCall|QueuedRunsWait
test-race: export CGO_ENABLED = 1
test-race: need-go need-chromium
	$(RACE) -run '$(or $(ONLY),$(RACE_TESTS))' ./e2e/boundary ./e2e/frontends ./e2e/queue ./e2e/tasks

# Tests against PostgreSQL, Gitea, MediaWiki, JupyterLab, Tryton, clamd, Apache, an OpenID provider and npm widgets.
test-apps: need-go need-chromium
	@scripts/install-testbeds
	go test -timeout 30m -tags 'apps faults' ./e2e/apps/... ./e2e/fleet ./e2e/load ./internal/state/store
	go test -tags 'apps faults' ./e2e/docs -run Tryton

# The real Claude Code, Codex and Gemini CLI under a scripted model, and the real ffmpeg, with no network but loopback.
test-clients: need-go need-chromium
	@scripts/install-testbeds coding-agents ffmpeg
	go test -timeout 20m -tags clients -exec $(CURDIR)/scripts/loopback-only ./e2e/clients

# A slice of the campaign, and the tests that switch a guard off.
test-faults: need-go need-chromium
	go test -tags faults ./e2e/campaign ./e2e/hostile ./internal/guard/gate ./internal/platform/faults

# 1,000 runs under faults, judged by the site's records, and the control with the ledger off.
campaign: need-go need-chromium
	go test -tags faults -count 1 -timeout 60m -v ./e2e/campaign -runs $(or $(RUNS),1000) -seed $(or $(SEED),1)

# All of the Tryton example's orders, and each fault at each of an order's steps.
tryton: need-go need-chromium
	@scripts/install-testbeds tryton
	go test -C e2e/apps -tags 'apps faults' -timeout 60m -v -run Tryton -whole

# 500 rows on three workers under faults, and then 2,250 through one process for its speed and memory.
fleet: need-go need-chromium
	@scripts/install-testbeds postgres
	go test -C e2e/fleet -tags 'apps faults' -timeout 60m -run ThreeWorkers -runs $(or $(RUNS),500)
	go test -C e2e/fleet -tags 'apps faults' -timeout 90m -run '^$$' -bench Queue -benchtime 2250x

# All the built-in cases, with Gitea and MediaWiki. Takes flags as in: make suite ARGS="--driver careless"
suite: build need-chromium
	@scripts/install-testbeds gitea mediawiki
	go build -o bin/belay-testbed ./e2e/belay-testbed
	bin/belay suite run $(or $(ARGS),--driver correct)

# Each fuzz target in turn. Takes a time for each and a pattern, as in: make fuzz TIME=1m ONLY=policy
fuzz: need-go
	@scripts/fuzz "$(TIME)" "$(ONLY)"

lint: need-go
	@scripts/lint

# Takes flags as in: make bench ARGS="-only flow -runs 5"
bench: build need-chromium
	@scripts/install-testbeds peers playwright pages gitea tryton
	go run ./bench $(ARGS)

# Archives, .deb packages, an npm package and checksums in dist/, as a snapshot. TARGETS=linux_amd64 builds only that one.
release: need-go
	@scripts/release $(TARGETS)

# Installs the .deb and the npm package of make release, and from this repository by git, and runs the demo as another user. Needs root.
try-install: need-chromium
	@scripts/try-install

need-go need-chromium:
	@scripts/$@
