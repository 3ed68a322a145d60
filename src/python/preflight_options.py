"""Overrides the options of pytest and its plugins that would make two runs differ in more than their trees."""

from __future__ import annotations

import os
import sys
from random import Random
from typing import Any

import preflight_redirect as redirect
import pytest
from preflight_protocol import REQUEST, TREE, emit, portable

SEED: int = REQUEST["seed"]

# With these values, no run depends on an earlier one or leaves anything behind for a later one.
STATELESS = {
    "lf": False,
    "failedfirst": False,
    "newfirst": False,
    "stepwise": False,
    "stepwise_skip": False,
    "stepwise_reset": False,
    "reuse_db": False,
    "testmon": False,
    "no-testmon": True,
}


def hide_own_options() -> None:
    """Code under test may parse `sys.argv`. pytest has taken its copy by now."""
    own = REQUEST["own_options"]
    for start in range(len(sys.argv)):
        if sys.argv[start : start + len(own)] == own:
            del sys.argv[start : start + len(own)]
            return


def turn_coverage_off(options: Any, args: list[str]) -> None:
    """The option is an error where pytest-cov is not loaded, which is why the command line cannot have it."""
    if hasattr(options, "no_cov"):
        options.no_cov = True
        args.insert(args.index("--") if "--" in args else len(args), "--no-cov")


def use_one_process(options: Any) -> None:
    if not (getattr(options, "numprocesses", None) or getattr(options, "tx", None)):
        return

    # One worker keeps what workers change: their fixtures' values, and the ids of `--dist loadgroup`.
    needs_worker = not REQUEST["narrow"] or options.dist == "loadgroup"
    options.numprocesses = 1 if needs_worker else 0


def is_outside_tree(path: str) -> bool:
    return not redirect.is_below(os.path.realpath(path), os.path.realpath(TREE))


def forget_other_runs(config: pytest.Config) -> None:
    for name, value in STATELESS.items():
        if hasattr(config.option, name):
            setattr(config.option, name, value)

    if config.pluginmanager.has_plugin("cacheprovider"):
        cache = os.path.expandvars(os.path.expanduser(config.getini("cache_dir")))
        if is_outside_tree(os.path.join(config.rootpath, cache)):
            # pytest has read `-o` before it loads any plugin, and has no public way to change a setting.
            config._inicache["cache_dir"] = os.path.join(REQUEST["run_folder"], "pytest-cache")

    # pytest empties this folder when it starts. A worker is given a part of its controller's.
    temporary = getattr(config.option, "basetemp", None)
    if temporary and is_outside_tree(temporary) and not hasattr(config, "workerinput"):
        config.option.basetemp = os.path.join(REQUEST["run_folder"], "pytest-temp")


class Seeder:
    """Gives preflight's seed to each plugin for which the project or the user has not chosen one."""

    def __init__(self, config: pytest.Config) -> None:
        self.options = config.option
        self.is_worker = hasattr(config, "workerinput")

        self.seeds_randomly = getattr(self.options, "randomly_seed", None) in ("default", "last")
        if self.seeds_randomly:
            self.options.randomly_seed = SEED

        # Without the prefix, a seed would turn pytest-random-order on.
        if getattr(self.options, "random_order_seed", "").startswith("default:"):
            self.options.random_order_seed = f"default:{SEED}"

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> None:
        """Seeds the generator from which Hypothesis draws a seed for each test that has none.

        `--hypothesis-seed` would find fewer bugs than plain pytest does: it gives all parameters of a test the
        same examples, and turns the database of examples off.
        """
        core: Any = sys.modules.get("hypothesis.core")
        if core is not None:
            holder = getattr(core, "threadlocal", core)
            holder._hypothesis_global_random = Random(f"{SEED} {portable(item.name)}")

    def pytest_collection_finish(self) -> None:
        if "hypothesis.core" in sys.modules:
            chosen = getattr(self.options, "hypothesis_seed", None)
            emit("seed", name="hypothesis", value=str(SEED if chosen is None else chosen), shuffles=False)

    def pytest_sessionstart(self) -> None:
        """By now a conftest.py has had its chance to choose a seed."""
        if self.is_worker:
            return

        options = self.options
        if hasattr(options, "randomly_seed"):
            shuffles = self.seeds_randomly and options.randomly_seed == SEED and options.randomly_reorganize
            emit("seed", name="pytest-randomly", value=str(options.randomly_seed), shuffles=bool(shuffles))

        if hasattr(options, "random_order_seed"):
            seed, bucket = str(options.random_order_seed), options.random_order_bucket
            is_ours = seed.startswith("default:")
            is_on = options.random_order_enabled or not is_ours or not bucket.startswith("default:")
            if is_on and bucket != "none":
                emit("seed", name="pytest-random-order", value=seed.rpartition("default:")[2], shuffles=is_ours)
