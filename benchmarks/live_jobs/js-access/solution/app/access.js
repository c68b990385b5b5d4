function isAdmin(user) {
  return user.roles.includes('admin');
}

function canEdit(user, post) {
  return isAdmin(user) || post.owner === user.id;
}

function canView(user, post) {
  return post.published || post.owner === user.id;
}

module.exports = { isAdmin, canEdit, canView };
