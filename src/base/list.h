/* An intrusive, circular, doubly linked list. The head is a node that holds no item. */
#pragma once

#include "base/compiler.h"

struct hw_list {
    struct hw_list *next, *previous;
};

#define HW_LIST_EMPTY(head) \
    { &(head), &(head) }

/* The body may remove `node`, but no other. */
#define HW_LIST_EACH(node, head)                                                                \
    for (struct hw_list * (node) = (head)->next, *node##_next = (node)->next; (node) != (head); \
         (node) = node##_next, node##_next = (node)->next)

static inline void hw_list_init(struct hw_list *head) {
    head->next = head;
    head->previous = head;
}

static inline bool hw_list_is_empty(const struct hw_list *head) {
    return head->next == head;
}

static inline void hw_list_append(struct hw_list *head, struct hw_list *node) {
    node->next = head;
    node->previous = head->previous;
    head->previous->next = node;
    head->previous = node;
}

static inline void hw_list_remove(struct hw_list *node) {
    node->previous->next = node->next;
    node->next->previous = node->previous;
}
