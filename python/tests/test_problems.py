"""`--problem` and `--solution`, on files in KernelBench's form."""

import pytest

PROBLEM = """
    import torch
    from torch import nn

    class Model(nn.Module):
        def __init__(self, features):
            super().__init__()
            self.linear = nn.Linear(features, features)
            self.norm = nn.BatchNorm1d(features)
            self.drop = nn.Dropout(0.5)

        def forward(self, x, labels):
            return nn.functional.cross_entropy(self.drop(self.norm(self.linear(x))), labels)

    batch_size = 1 << 30
    features = 12
    labels_shape = (batch_size,)

    def get_inputs():
        return [torch.rand(batch_size, features), torch.randint(0, features, labels_shape)]

    def get_init_inputs():
        return [features]
    """
SOLUTION = """
    import torch
    from torch import nn

    class ModelNew(nn.Module):
        def __init__(self, features):
            super().__init__()
            self.weight = nn.Parameter(torch.empty(features, features))
            self.bias = nn.Parameter(torch.empty(features))
            self.norm = nn.BatchNorm1d(features)

        def forward(self, x, labels):
            z = self.norm(torch.addmm(self.bias, x, self.weight.T))
            return -z.log_softmax(1).gather(1, labels[:, None])[:ROWS].mean()

    ROWS = 32
    """
PAIR = "--problem '7_my problem.py' --solution solution.py --dtype f32"
BRIEFLY = "--cases 20 --seed 1 --large off --max-memory 1M"


@pytest.fixture
def pair(cpu):
    cpu.write("7_my problem.py", PROBLEM)
    cpu.write("solution.py", SOLUTION)
    return cpu


def test_a_solution_is_held_to_the_problems_own_shapes_unless_they_vary(pair):
    output = pair(f"gate {PAIR} --set batch_size=32 {BRIEFLY}", 0)
    assert "dropout is random, so it runs in evaluation mode" in output
    assert pair.result()["target"] == "problem_7_my_problem/solution"
    assert "problem_7_my_problem/solution" in pair(f"bench {PAIR} --set batch_size=32", 0)

    pair(f"run {PAIR} --set batch_size=32 --vary {BRIEFLY}", 1)
    finding = pair.report()["findings"][0]
    assert int(finding["case"].split()[2].removesuffix("x12")) > 32
    assert "It fails too" in pair.shell(finding["replay"] + " --emit bug.py", 1)


def test_a_solution_that_leaves_a_buffer_as_it_was_fails(pair):
    pair.write("solution.py", SOLUTION.replace("1d(features)", "1d(features, momentum=0)"))
    pair(f"run {PAIR} --set batch_size=8 {BRIEFLY}", 1)
    assert pair.report()["findings"][0]["element"]["output"].startswith("norm_running_")


def test_mistakes_are_named(pair):
    assert "did you mean 'batch_size'" in pair(f"run {PAIR} --set batchsize=4", 2)
    assert "defines no Model," in pair("run --problem solution.py", 2)
    assert "--solution needs --problem" in pair("run --solution solution.py", 2)
