"""Uses the Python package's Agent and Model as a researcher would."""

import io
import json
import os
import pathlib
import signal
import subprocess
import sys
import tempfile
import time
import unittest

import gymnasium
import numpy as np
import pandas as pd
from wary_client import Agent, InputError, Model, NoAction, WaryError

HEATER = pathlib.Path(__file__).resolve().parents[3] / "examples" / "heater"
TINY = {"model.hidden": [8], "model.members": 2}
QUICK = TINY | {
    "learn.updates": 30,
    "learn.base_steps": 30,
    "learn.retrain_every": 20,
    "planner.population": 16,
    "planner.horizon": 6,
    "plant.episode_steps": 30,
}
TANK = {
    "reward": "-(next.level - 2)^2",
    "state": [{"name": "level", "limit": [-np.inf, 9]}],
    "action": [{"name": "pump", "range": np.array([0, 1])}],
}


def flags(settings):
    return [f"--set={key}={value}" for key, value in settings.items()]


def wary(*args):
    command = [os.environ["WARY_BINARY"], *map(str, args)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def transitions(folder):
    return pd.read_csv(f"{folder}/transitions.csv", dtype=str).filter(regex=r"^[sa]\d")


def is_running(pid):
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, check=False
    )
    return state.stdout.strip()[:1] not in (b"", b"Z")


class Recorder(gymnasium.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.seeds, self.failure = [], None

    def reset(self, *, seed=None, options=None):
        self.seeds.append(seed)
        return super().reset(seed=seed)

    def step(self, action):
        if self.failure:
            raise self.failure
        return super().step(action)


class Case(unittest.TestCase):
    def setUp(self):
        os.chdir(self.enterContext(tempfile.TemporaryDirectory()))
        self.addCleanup(os.chdir, HEATER)


class AgentTest(Case):
    def test_acts_as_the_command_does(self):
        for name in ("Pendulum-v1", "CartPole-v1"):
            run = ["run", f"gym:{name}", "--seed=3", "--episodes=2", "--json"]
            printed = wary(*run, "--out", name, *flags(QUICK)).splitlines()
            env = Recorder(gymnasium.make(name, max_episode_steps=30))
            with Agent(env, seed=3, set=QUICK, out=name + "-run") as agent:
                episodes = agent.run(1) + agent.run(1)
            self.assertEqual(
                [e["return"] for e in episodes],
                [json.loads(line)["return"] for line in printed],
            )
            with Agent(env, seed=3, set=QUICK, out=name + "-loop") as agent:
                for seed, episode in zip(list(env.seeds), episodes):
                    action = agent.act(env.reset(seed=seed)[0])
                    for step in range(episode["steps"]):
                        seen, reward, terminated, _, _ = env.step(action)
                        action = agent.act(
                            seen,
                            reward=reward,
                            terminated=terminated,
                            truncated=step + 1 == episode["steps"],
                        )
                    self.assertIsNone(action)
            self.assertGreater(transitions(name).size, 200)
            for way in ("-run", "-loop"):
                pd.testing.assert_frame_equal(
                    transitions(name + way), transitions(name)
                )

    def test_an_environment_has_no_sensors_to_fail(self):
        with Agent(gymnasium.make("Pendulum-v1")) as agent:
            agent.step([1, 0, 0])
            self.assertRaisesRegex(InputError, "2 numbers", agent.step, [1, 0])
            self.assertEqual(agent.step([1, 0, 9], reward=0).faults, [])  # past its box

    def test_outlives_its_environments_errors(self):
        env = Recorder(gymnasium.make("Pendulum-v1"))
        with Agent(env, set=QUICK) as agent:
            for env.failure in (KeyboardInterrupt(), ZeroDivisionError()):
                self.assertRaises(type(env.failure), agent.run)
            env.failure = None
            self.assertEqual(agent.run(1)[-1]["policy"], "planner")

    def test_an_interrupt_stops_only_the_call(self):
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        with Agent("pendulum", set=QUICK) as agent:
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            self.assertRaises(KeyboardInterrupt, agent.run, 10**6)
            self.assertEqual(agent.run(1)[-1]["policy"], "planner")

    def test_resumes_and_hands_on_its_model(self):
        with Agent("pendulum", set=QUICK, out="run") as agent:
            self.assertIsNone(agent.model())
            agent.run(1)
        with Agent("pendulum", set=QUICK, out="run", resume=True) as agent:
            self.assertEqual(agent.progress()["steps"], 60)
            model = agent.model()
        with Agent("pendulum", set=QUICK, model=model) as agent:
            self.assertEqual(agent.step(np.float32([1, 0])).source, "planner")
        with model, Agent("pendulum", set=QUICK) as agent:
            self.assertEqual(agent.step([1, 0]).source, "base")
            agent.set_model(model)
            self.assertEqual(agent.step([1, 0.5]).source, "planner")

    def test_a_failed_step_makes_no_transition(self):
        with Agent(TANK | {"learn": {"base": "random"}}) as agent:
            agent.step([1])
            with self.assertRaisesRegex(InputError, "sometimes"):
                agent.step([np.nan])
            agent.step(pd.Series({"level": 3}))
            self.assertEqual(agent.progress()["steps"], 0)
            self.assertEqual(agent.act(np.array([4])).shape, (1,))
            self.assertEqual(agent.progress()["steps"], 1)
            self.assertRaises(NoAction, agent.act, [4], permit=False)

    def test_errors_name_their_cause(self):
        for want, make in {
            "pendulum": lambda: Agent("pendlum"),
            "the setting planner.horizn": lambda: Agent(
                TANK, set={"planner.horizn": 3}
            ),
            "vector": lambda: Agent(gymnasium.make_vec("CartPole-v1", 2)),
            "out=": lambda: Agent(TANK, resume=True),
            "seed": lambda: Agent(TANK, seed=-1),
            "is 3 in the environment": lambda: Agent(
                TANK, gymnasium.make("Pendulum-v1")
            ),
        }.items():
            self.assertRaisesRegex(InputError, want, make)
        with Agent(TANK) as agent:
            self.assertRaises(NoAction, agent.step, [1])
            self.assertRaisesRegex(InputError, "2 values", agent.step, [1, 2])
            self.assertRaisesRegex(InputError, "reward", agent.step, [1], rewrd=1)
            self.assertRaisesRegex(InputError, "no plant", agent.run)
        self.assertFalse(is_running(agent._process.pid))
        self.assertRaisesRegex(WaryError, "closed", agent.step, [1])

    def test_the_process_dies_with_a_parent_whose_fork_lives(self):
        script = """if True:
            import os, sys
            from wary_client import Agent
            agent = Agent("pendulum")
            if os.fork() == 0:
                sys.exit(sys.stdin.read())
            print(agent._process.pid, flush=True)
            agent.run(10**6)
        """
        pipe = subprocess.PIPE
        command = [sys.executable, "-S", "-B", "-c", script]  # and with no NumPy
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as parent:
            pid = int(parent.stdout.readline())
            self.assertTrue(is_running(pid))
            parent.kill()
            end = time.monotonic() + 20
            while is_running(pid) and time.monotonic() < end:
                time.sleep(0.1)
            self.assertFalse(is_running(pid))


class ModelTest(Case):
    problem, path = HEATER / "heater.toml", HEATER / "heater.csv"
    settings = TINY | {"model.history": 3}

    @classmethod
    def setUpClass(cls):
        cls.frame = pd.read_csv(cls.path, comment="#")
        cls.model = Model.fit(cls.problem, cls.frame, stop=150, set=cls.settings)
        cls.addClassCleanup(cls.model.close)

    def test_frames_and_arrays_fit_as_the_file_does(self):
        fit = ["fit", self.problem, self.path, "--rows=:150", "--out=model"]
        wary(*fit, *flags(self.settings))
        want = pd.read_csv(
            io.StringIO(wary("predict", "model", self.path, "--from=900"))
        )
        rows = self.frame.to_numpy()[:150, 1:]
        with Model.fit(self.problem, rows, set=self.settings) as from_array:
            for model in (self.model, from_array):
                got = model.predict(self.path, 900)
                np.testing.assert_allclose(got.mean[:, 0], want["T"])
                np.testing.assert_allclose(got.high[:, 0], want["T_high"])
        self.assertEqual(
            self.model.evaluate(self.frame, start=900)["states"],
            json.loads(wary("eval", "model", self.path, "--rows=900:", "--json"))[
                "states"
            ],
        )

    def test_every_form_of_data_gives_one_forecast(self):
        frame, rows = self.frame, self.frame.to_numpy()[:, 1:]
        want = self.model.predict(self.path, 900, 10)
        self.assertEqual(want.members.shape, (2, 10, 1))
        for data in (
            frame.set_index("time (s)"),
            frame.convert_dtypes(),
            frame.assign(note='a, "b"', **{"time (s)": self.times("2025-03-14")}),
            frame.assign(**{"time (s)": pd.to_timedelta(frame["time (s)"], "s")}),
            frame.to_dict("list"),
            frame.to_records(index=False),
            rows.tolist(),
            [rows],
        ):
            np.testing.assert_equal(self.model.predict(data, 900, 10).low, want.low)
        got = self.model.forecast(rows[:900, 0], rows[:909, 1], rows[:909, 2:])
        np.testing.assert_allclose(got.mean, want.mean)
        np.testing.assert_allclose(got.aleatoric, want.aleatoric)
        with self.assertLogs("wary") as said:
            self.model.forecast([20], [50, 50], [1, 1])
        self.assertIn("at rest", said.output[0])

    def times(self, start):
        return pd.date_range(start, periods=len(self.frame), freq="s", tz="CET")

    def test_export_writes_what_the_command_does(self):
        self.model.save("saved")
        wary("export", "saved", "--out=want.onnx")
        self.model.export(pathlib.Path("got.onnx"))
        got, want = (pathlib.Path(f).read_bytes() for f in ("got.onnx", "want.onnx"))
        self.assertEqual(got, want)

    def test_a_column_of_episodes_is_pointed_out(self):
        with self.assertLogs("wary") as said:
            self.model.evaluate(self.frame.assign(episode=self.frame.index // 500))
        self.assertIn("set log.episode to that column", "".join(said.output))

    def test_gaps_are_not_bridged(self):
        rows = self.frame.to_numpy(copy=True)[:200, 1:]
        rows[100] = np.nan
        with self.assertLogs("wary", "INFO") as said:
            self.model.evaluate(rows)
        self.assertIn("2 episodes", "".join(said.output))
        untimed = self.settings | {"log.time": "none"}
        with self.assertLogs("wary") as said:
            Model.fit(self.problem, self.frame[:60].drop(30), set=untimed).close()
        self.assertIn("index jumps", "".join(said.output))

    def test_errors_name_their_cause(self):
        m = self.model
        for want, call in {
            '^data: no column "Q': lambda: m.evaluate(self.frame.drop(columns="Q (%)")),
            "T, Q, flow": lambda: m.evaluate(np.zeros((9, 2))),
            "differ in length": lambda: m.evaluate({"T": [1], "Q": [1, 2]}),
            "give disturbance": lambda: m.forecast([20], [1, 2]),
            "state has 2 rows": lambda: m.forecast([20, 21], [1], [1]),
            "finite": lambda: m.forecast([20], [np.inf], [1]),
            "call export": lambda: m.save("model.onnx"),
            "absent": lambda: Model("absent"),
        }.items():
            self.assertRaisesRegex(InputError, want, call)


unittest.main()
