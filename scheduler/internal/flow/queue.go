package flow

import "container/heap"

// queue is a heap of steps, lowest first.
type queue []StepID

func (q *queue) push(id StepID) { heap.Push(q, id) }
func (q *queue) peek() StepID   { return (*q)[0] }
func (q *queue) pop()           { heap.Pop(q) }

func (q *queue) Len() int           { return len(*q) }
func (q *queue) Less(i, j int) bool { return (*q)[i] < (*q)[j] }
func (q *queue) Swap(i, j int)      { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *queue) Push(id any)        { *q = append(*q, id.(StepID)) }

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
