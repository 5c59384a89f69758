"""Teaches a point mass to reach a goal, by proximal policy optimisation: pobi run -- python ppo.py"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import nn
from training import parse_options, train

OBSERVED, ACTIONS, HIDDEN = 4, 2, 1024
DISCOUNT, SMOOTHING, CLIP = 0.9, 0.9, 0.2
EPOCHS, MINIBATCHES = 2, 4


def network(outputs: int) -> nn.Module:
    hidden = [nn.Linear(OBSERVED, HIDDEN), nn.Tanh(), nn.Linear(HIDDEN, HIDDEN), nn.Tanh()]
    return nn.Sequential(*hidden, nn.Linear(HIDDEN, outputs))


class Agent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.actor, self.critic = network(ACTIONS), network(1)
        self.log_spread = nn.Parameter(torch.full((ACTIONS,), -0.5))

    def policy(self, observations: torch.Tensor) -> torch.distributions.Normal:
        return torch.distributions.Normal(self.actor(observations), self.log_spread.exp())

    def value(self, observations: torch.Tensor) -> torch.Tensor:
        return self.critic(observations).squeeze(-1)


class Experience(NamedTuple):
    observations: torch.Tensor
    actions: torch.Tensor
    log_likelihoods: torch.Tensor
    advantages: torch.Tensor
    returns: torch.Tensor


def move(state: torch.Tensor, action: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The state is a position and a velocity, and the goal is the origin. Also gives the reward."""
    position, velocity = state.chunk(2, dim=-1)
    velocity = 0.7 * velocity + 0.3 * action.clamp(-1, 1)
    position = position + 0.3 * velocity
    return torch.cat([position, velocity], dim=-1), -position.norm(dim=-1)


@torch.no_grad()
def play(agent: Agent, games: int, length: int, device: torch.device) -> Experience:
    state = torch.cat([2 * torch.rand(games, 2) - 1, torch.zeros(games, 2)], dim=-1).to(device)
    turns = []
    for noise in torch.randn(length, games, ACTIONS).to(device):
        policy = agent.policy(state)
        action = policy.mean + policy.stddev * noise
        following, reward = move(state, action)
        turns.append((state, action, policy.log_prob(action).sum(-1), reward))
        state = following
    observations, actions, log_likelihoods, rewards = map(torch.stack, zip(*turns, strict=True))
    print(f"mean reward {rewards.mean():.4f}")

    values = agent.value(torch.cat([observations, state[None]]))
    advantages = (1 - DISCOUNT) * rewards + DISCOUNT * values[1:] - values[:-1]
    for turn in reversed(range(length - 1)):
        advantages[turn] += DISCOUNT * SMOOTHING * advantages[turn + 1]
    columns = (observations, actions, log_likelihoods, advantages, advantages + values[:-1])
    return Experience(*(column.flatten(0, 1) for column in columns))


def clipped_loss(agent: Agent, seen: Experience) -> torch.Tensor:
    ratio = (agent.policy(seen.observations).log_prob(seen.actions).sum(-1) - seen.log_likelihoods).exp()
    advantages = (seen.advantages - seen.advantages.mean()) / (seen.advantages.std() + 1e-8)
    gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
    return nn.functional.mse_loss(agent.value(seen.observations), seen.returns) - gain.mean()


def losses(agent: Agent, games: int, length: int, device: torch.device) -> Iterator[torch.Tensor]:
    while True:
        experience = play(agent, games, length, device)
        for _ in range(EPOCHS):
            for chosen in torch.randperm(games * length).to(device).chunk(MINIBATCHES):
                yield clipped_loss(agent, Experience(*(column[chosen] for column in experience)))


if __name__ == "__main__":
    options = parse_options(__doc__, steps=120)
    agent = Agent().to(options.device)
    games, length = (8, 4) if options.small else (128, 16)
    train(agent, losses(agent, games, length, options.device), options.steps, rate=1e-4)
