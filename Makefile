PORT ?= 8000
PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup run test test-sqlite test-postgres test-scale lint messages browser check-wheel check-floors bench

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

run: setup
	$(BIN)/python manage.py demo --port $(PORT)

# A Chromium on PATH is preferred, because Playwright's download is not reachable everywhere.
browser: setup
	@command -v chromium >/dev/null || $(BIN)/playwright install chromium \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium; }

# The tests start dozens of processes, and each would compile the project again.
unexport PYTHONDONTWRITEBYTECODE
# A file stays on one worker, so that its servers start once. tests/conftest.py puts slow files first.
SUITE := $(BIN)/pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder --ignore tests/scale

# Side by side, because the tests of several workers mostly wait.
test: setup browser
	@$(MAKE) --no-print-directory --jobs 2 --keep-going test-sqlite test-scale

test-sqlite: setup browser
	$(SUITE)

test-postgres: setup browser
	TEST_DATABASE=postgres $(SUITE)

# Its report comes in one piece, so that it does not mix with the other's.
test-scale: setup
	@report=$$(TEST_DATABASE=postgres $(BIN)/pytest --quiet tests/scale 2>&1); status=$$?; \
		printf '\ntests/scale:\n%s\n' "$$report"; exit $$status

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs GNU gettext. Without dates and file locations, a catalogue changes only when its strings do.
messages: setup
	$(BIN)/python manage.py makemessages --all --no-location --no-obsolete --no-wrap \
		--ignore build --ignore data --ignore tests
	for po in chat/locale/*/LC_MESSAGES/django.po; do \
		grep -v '^"POT-Creation-Date:' $$po > $$po.new && mv $$po.new $$po \
			&& msgfmt --check-format --statistics --output-file $${po%.po}.mo $$po || exit 1; \
	done

# Installs a wheel into a new environment, and runs it from empty folders outside the checkout.
check-wheel: setup
	folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT \
		&& $(BIN)/pip wheel --quiet --no-deps --wheel-dir "$$folder" . \
		&& $(PYTHON) -m venv "$$folder/venv" \
		&& "$$folder/venv/bin/pip" install --quiet --constraint constraints.txt "$$(echo "$$folder"/*.whl)[redis]" \
		&& ORDERLINE="$$folder/venv/bin/orderline" $(BIN)/pytest tests/deploy/installed.py

# Chats over a socket and a stream, each way to sign in, photos, imports, and several workers.
SMOKE := tests/accounts tests/wire/test_launcher.py tests/wire/test_resuming.py \
	tests/photos/test_converting.py tests/photos/test_uploading.py \
	tests/orders/test_import_formats.py tests/orders/test_import_workbooks.py \
	tests/help/test_loading.py tests/help/test_search.py tests/rendering/test_markdown.py tests/pages/test_cards.py \
	tests/deploy/test_env_file.py tests/claude/test_telemetry.py
SMOKE_TOOLS := aiosmtpd hypothesis pytest pytest-asyncio pytest-django pytest-timeout websockets

# Runs those tests in a new environment, on the lowest version of each dependency that pyproject.toml allows.
check-floors: setup
	folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT \
		&& $(BIN)/uv venv --quiet --python $(BIN)/python "$$folder" \
		&& $(BIN)/uv pip install --quiet --python "$$folder" --constraint constraints.txt $(SMOKE_TOOLS) \
		&& $(BIN)/uv pip install --quiet --python "$$folder" --resolution lowest-direct \
			--editable '.[otel,postgres,redis]' \
		&& "$$folder/bin/pytest" --quiet --exitfirst $(SMOKE) \
		&& TEST_DATABASE=postgres "$$folder/bin/pytest" --quiet --exitfirst tests/scale -k another_worker

# Wants Linux, two idle cores and about an hour. BENCH="streams replies" runs only those.
bench: setup browser
	$(BIN)/python -m tests.benchmarks $(BENCH)
