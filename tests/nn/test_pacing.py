from glassnet.nn.engine.pacing import Pacer


def run(pacer, seconds_a_batch, slices):
    chosen = []
    for _ in range(slices):
        threads, batches = pacer.next(10**6)
        pacer.note(threads, batches, batches * seconds_a_batch[threads])
        chosen.append((threads, batches * seconds_a_batch[threads]))
    return chosen


def test_the_fastest_team_does_nearly_all_the_work_and_is_replaced_when_it_slows():
    pacer = Pacer(4, 1e-5)
    near, far = {1: 4e-4, 2: 2e-4, 4: 1e-4}, {1: 4e-4, 2: 2.5e-4, 4: 4e-4}
    for costs, best in [(near, 4), (far, 2), (near, 4)]:
        chosen = run(pacer, costs, 200)
        assert sum(seconds for threads, seconds in chosen if threads == best) > 0.9 * sum(s for _, s in chosen)
        assert max(seconds for _, seconds in chosen) <= 0.5
